//! A whole push: which targets share a reading of the input, and the threads that read.
//!
//! A pipe can be read only once, so all targets share it. Files are read once for each server, and followed
//! files once for each target, so that each goes at its own pace.

use std::path::Path;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use topsketch_engine::spec::Spelling;
use topsketch_input::{Bookmark, Progress, Report, first_bookmark};
use topsketch_scan::{Control, Input, lock, remarks};

use crate::destination::LostWrites;
use crate::edge::Unreachable;
use crate::{Edge, Outcome, Reading, Settings, Tally, Target};

const TICK: Duration = Duration::from_millis(50);

/// How each target fared, and how the reading went.
type Pushed = (Vec<Outcome>, Result<Report>);

/// Pushes `input` to every target. The `targets` of one server must be adjacent. The push fails as
/// a whole if a target is misconfigured, or if no server answers.
pub fn push(
    input: &Input,
    targets: &[Target],
    settings: &Settings,
    control: &Control,
) -> Result<Pushed> {
    let is_same_server = |a: &Target, b: &Target| a.client.url() == b.client.url();
    let is_followed = settings.reading == Reading::Followed;
    let shares = Vec::from_iter(
        targets.chunk_by(|a, b| !is_followed && (input.has_pipe() || is_same_server(a, b))),
    );
    let has_others = targets.chunk_by(is_same_server).count() > 1;
    let all = control.progress.child();
    let run = |(at, share): (usize, &&[Target])| {
        let pushed = if is_followed {
            follow(
                input,
                share,
                settings,
                if has_others { Duration::MAX } else { settings.timeout },
                &all,
            )
        } else {
            let watcher = control.watcher.clone().filter(|_| at == 0);
            read(
                input,
                share,
                settings,
                &Control {
                    progress: all.child(),
                    interrupted: control.interrupted.clone(),
                    watcher,
                },
            )
        };
        if pushed
            .as_ref()
            .map_or_else(|error| !error.is::<Unreachable>(), |(_, read)| read.is_err())
        {
            all.stop();
        }
        pushed
    };
    let ended = thread::scope(|scope| {
        let threads =
            Vec::from_iter(shares.iter().enumerate().map(|share| scope.spawn(move || run(share))));
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().expect("a push panicked")))
    });
    gather(&shares, ended)
}

fn gather(shares: &[&[Target]], ended: Vec<Result<Pushed>>) -> Result<Pushed> {
    let has_started = ended.iter().any(Result::is_ok);
    let (mut outcomes, mut read) = (Vec::new(), None::<Result<Report>>);
    for (share, pushed) in shares.iter().zip(ended) {
        match pushed {
            Ok((own, report)) => {
                outcomes.extend(own);
                // Each read the same input, so one report does for all.
                read = read.filter(|first| first.is_err() || report.is_ok()).or(Some(report));
            }
            Err(error) if has_started => outcomes.extend(share.iter().map(|target| Outcome {
                target: target.clone(),
                tally: Tally::default(),
                ended: Err(anyhow::anyhow!("{error:#}")),
            })),
            Err(error) => return Err(error),
        }
    }
    Ok((outcomes, read.expect("there is a target")))
}

fn read(
    input: &Input,
    targets: &[Target],
    settings: &Settings,
    control: &Control,
) -> Result<Pushed> {
    let edge =
        [Mutex::new(Edge::connect(targets, settings, settings.timeout, control.progress.clone())?)];
    let tick = || {
        lock(&edge[0]).tick();
        Ok(())
    };
    let report = control.scan_with(input, &edge, tick, || Ok(Vec::new()));
    let [edge] = edge;
    Ok((finish(edge), report))
}

fn finish(edge: Mutex<Edge>) -> Vec<Outcome> {
    edge.into_inner().expect("a scan panicked").finish()
}

/// Follows the files for one target. If its server loses writes, it starts again from the server's positions.
fn follow(
    input: &Input,
    target: &[Target],
    settings: &Settings,
    mut timeout: Duration,
    all: &Progress,
) -> Result<Pushed> {
    // What is rotated while the server is still unavailable must be read too.
    let paths = input.sources.iter().filter_map(|source| source.path());
    let logs = paths.map(|path| Ok((path, first_bookmark(path)?))).collect::<Result<Vec<_>>>()?;
    let mut before = Tally::default();
    loop {
        let progress = all.child();
        let edge = Mutex::new(Edge::connect(target, settings, timeout, progress.clone())?);
        let read = thread::scope(|scope| {
            let (edge, progress) = (&edge, &progress);
            let start = |&log| {
                scope.spawn(move || {
                    follow_file(log, input, edge, progress, settings)
                        .inspect_err(|_| progress.stop())
                })
            };
            let threads = Vec::from_iter(logs.iter().map(start));
            while !progress.is_stopped() {
                thread::sleep(TICK);
                lock(edge).tick();
            }
            threads.into_iter().try_for_each(|thread| thread.join().expect("a scan panicked"))
        });
        let mut outcome = finish(edge).remove(0);
        outcome.tally.add(before);
        match &outcome.ended {
            Err(error) if error.is::<LostWrites>() && read.is_ok() && !all.is_stopped() => {
                (settings.note)(format!("{error:#}"))
            }
            _ => return Ok((vec![outcome], read.map(|()| Report::default()))),
        }
        (before, timeout) = (Tally { unsent: 0, ..outcome.tally }, Duration::MAX);
    }
}

fn follow_file(
    (path, first): (&Path, Bookmark),
    input: &Input,
    edge: &Mutex<Edge>,
    progress: &Progress,
    settings: &Settings,
) -> Result<()> {
    let name = std::path::absolute(path)?.to_string_lossy().into_owned();
    let start = lock(edge).bookmark(&name).unwrap_or(first);
    let take = |batches: &[_], bookmark: &_| lock(edge).accept_up_to(batches, &name, bookmark);
    let tell = |report| remarks(&report, Spelling::Flags).into_iter().for_each(settings.note);
    topsketch_input::follow(path, start, &input.options, progress, &take, &tell)
}
