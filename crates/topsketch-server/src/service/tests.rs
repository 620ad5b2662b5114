//! The service on a clock that the test moves.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use serde_json::json;
use topsketch_engine::Limit;
use topsketch_engine::time::Times;

use super::*;
use crate::charts::query::{RisingKeys, TopKeys};
use crate::charts::{Batch, Claim, Counts, Delivery, Query, Range, Snapshot};
use crate::config::Limits;
use crate::queries::{Queries, QuerySource};
use crate::store::ReceiptId;

const MINUTE: i64 = 60_000;

struct Test {
    service: Service,
    time: Arc<AtomicI64>,
}

impl Test {
    fn open(data: Option<&Path>, now: i64) -> Self {
        let time = Arc::new(AtomicI64::new(now));
        let clock = time.clone();
        let config = Config {
            data: data.map(Into::into),
            syncs_always: false,
            token: None,
            read_token: None,
            origins: Vec::new(),
            hosts: Vec::new(),
            limits: Limits::DEFAULT,
            is_demo: false,
            clock: Arc::new(move || clock.load(Relaxed)),
        };
        let service = Service::new(config);
        service.load(data.map(|path| Folder::claim(path).unwrap())).unwrap();
        // A chart of ten minutes, which keeps twelve.
        let settings =
            SettingsRequest::parse(json!({ "window": "10m", "memory": "1KiB" })).unwrap();
        if service.list().is_empty() {
            service.write(|writer| service.create(writer, "plays", &settings)).unwrap();
        }
        Self { service, time }
    }

    fn at(&self, now: i64) -> &Self {
        self.time.store(now, Relaxed);
        self
    }

    /// Delivers one event, and says whether that was a repeat.
    fn add(&self, time: Option<i64>, claim: Option<Claim>) -> Result<(bool, Counts)> {
        let mut batch = Batch::default();
        batch.push(b"rain", b"DE", 1, time)?;
        let added =
            self.service.deliver("plays", Request { claim, ..Delivery::Events(batch).into() })?;
        Ok((added.is_duplicate, added.counts))
    }

    fn is_repeat(&self, claim: Claim) -> Result<bool, Reason> {
        self.add(None, Some(claim)).map(|(is_repeat, _)| is_repeat).map_err(|error| error.reason)
    }

    fn ask(&self, range: &Range, query: &dyn Query) -> Result<Value> {
        let snapshot = self.service.read("plays", |chart, now| chart.snapshot(range, now))?;
        Ok(serde_json::from_slice(&query.answer(&snapshot, &false.into())?).unwrap())
    }

    /// The minute at which a chart starts, and its total. Its `window` and its `end` are in minutes too.
    fn chart(&self, window: Option<i64>, end: Option<i64>) -> Option<(i64, u64)> {
        let [window, end] = [window, end].map(|minutes| minutes.map(|minutes| minutes * MINUTE));
        let chart = self
            .ask(&Range { window, end, ..Range::default() }, &TopKeys(Limit::default()))
            .ok()?;
        Some((minute(&chart["start"]), chart["total"].as_u64().unwrap()))
    }

    fn total(&self) -> u64 {
        self.chart(None, None).unwrap().1
    }

    fn change(&self, changes: Value) {
        self.service.configure("plays", serde_json::from_value(changes).unwrap()).unwrap();
    }

    /// One event in each of these minutes.
    fn play(&self, minutes: std::ops::RangeInclusive<i64>) {
        minutes.for_each(|minute| _ = self.at(minute * MINUTE).add(None, None).unwrap());
    }
}

fn minute(time: &Value) -> i64 {
    Times::default().parse_moment(time.as_str().unwrap(), 0).unwrap() / MINUTE
}

fn keyed(body: &str) -> Claim {
    Claim { id: ReceiptId::Key(b"key".into()), number: 0, after: None, mark: Some(body.into()) }
}

fn numbered(number: u64, after: Option<u64>) -> Claim {
    let id = ReceiptId::Run { edge: "edge".into(), run: "run".into() };
    Claim { id, number, after, mark: None }
}

#[test]
fn a_key_is_blocked_in_its_group_or_in_every_list() {
    let test = Test::open(None, 0);
    let mut batch = Batch::default();
    for (key, weight) in [("a", 3), ("b", 2), ("c", 1)] {
        batch.push(key.as_bytes(), b"DE", weight, None).unwrap();
        batch.push(key.as_bytes(), b"FR", weight, None).unwrap();
    }
    test.service.deliver("plays", Delivery::Events(batch).into()).unwrap();
    let firsts = || {
        [None, Some("DE"), Some("FR")].map(|group| {
            let range = Range { group: group.map(Vec::from), ..Range::default() };
            let chart = test.ask(&range, &TopKeys(Limit::Top(1))).unwrap();
            assert_eq!(chart["total"], if group.is_some() { 6 } else { 12 });
            chart["rows"][0]["key"].as_str().unwrap().to_owned()
        })
    };
    let block = |group: &str, key: &str, is_blocked| {
        test.service.block("plays", group.into(), key.into(), is_blocked).unwrap();
    };
    block("DE", "a", true);
    assert_eq!(firsts(), ["a", "b", "a"]);
    block("", "b", true);
    assert_eq!(firsts(), ["a", "c", "a"]);
    block("DE", "a", false);
    block("", "a", true);
    assert_eq!(firsts(), ["c", "c", "c"]);
}

#[test]
fn a_receipt_is_kept_until_all_that_its_request_brought_is_late() {
    let test = Test::open(None, 0);
    assert_eq!(test.is_repeat(keyed("a")), Ok(false));
    assert_eq!(test.at(12 * MINUTE).is_repeat(keyed("a")), Ok(true));
    assert_eq!(test.is_repeat(keyed("b")), Err(Reason::Conflict));
    assert_eq!(test.at(13 * MINUTE).is_repeat(keyed("b")), Ok(false));
}

#[test]
fn a_run_counts_each_number_once_and_in_order() {
    let test = Test::open(None, 0);
    assert_eq!(test.is_repeat(numbered(5, Some(3))), Err(Reason::Conflict));
    assert_eq!(test.is_repeat(numbered(3, Some(0))), Ok(false));
    assert_eq!(test.is_repeat(numbered(5, Some(3))), Ok(false));
    assert_eq!(test.is_repeat(numbered(5, Some(3))), Ok(true));
    assert_eq!(test.is_repeat(numbered(3, Some(0))), Ok(true));
    assert_eq!(test.is_repeat(numbered(9, Some(3))), Err(Reason::Conflict));
    assert_eq!(test.total(), 2);
    // Each payload renews the receipt, and a run that was forgotten goes on if it claims no past.
    assert_eq!(test.at(12 * MINUTE).is_repeat(numbered(6, Some(5))), Ok(false));
    assert_eq!(test.at(24 * MINUTE).is_repeat(numbered(7, Some(6))), Ok(false));
    assert_eq!(test.at(37 * MINUTE).is_repeat(numbered(8, Some(7))), Err(Reason::Conflict));
    assert_eq!(test.is_repeat(numbered(8, None)), Ok(false));
}

#[test]
fn events_are_late_before_the_window_and_refused_a_minute_ahead() {
    let test = Test::open(None, 20 * MINUTE + 1);
    let late = |time| test.add(Some(time), None).map(|(_, counts)| counts.late).ok();
    assert_eq!([11 * MINUTE - 1, 11 * MINUTE].map(late), [Some(1), Some(0)]);
    assert_eq!([21 * MINUTE, 21 * MINUTE + 1].map(late), [Some(0), None]);
    assert_eq!([20, 21, 30, 31].map(|minute| test.at(minute * MINUTE).total()), [1, 1, 1, 0]);
}

#[test]
fn memory_returns_as_slices_and_receipts_leave() {
    let test = Test::open(None, 0);
    let used = || test.service.list()[0].used_bytes;
    let empty = used();
    test.add(None, Some(keyed("a"))).unwrap();
    assert!(used() > empty);
    test.at(13 * MINUTE).service.maintain(false).unwrap();
    assert_eq!((used(), test.service.list()[0].groups), (empty, 0));
}

#[test]
fn receipts_and_counts_survive_a_restart_whose_clock_is_behind() {
    for has_checkpoint in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let test = Test::open(Some(folder.path()), 30 * MINUTE);
        test.add(None, Some(numbered(3, None))).unwrap();
        test.service.maintain(has_checkpoint).unwrap();
        drop(test);
        let test = Test::open(Some(folder.path()), 0);
        assert_eq!((test.is_repeat(numbered(3, None)), test.total()), (Ok(true), 1));
    }
}

#[test]
fn keep_holds_slices_past_the_window_and_takes_no_late_events() {
    let test = Test::open(None, 0);
    test.change(json!({ "keep": "30m" }));
    test.play(0..=49);
    assert_eq!(test.chart(None, None), Some((40, 10)));
    assert_eq!([30, 31].map(|window| test.chart(Some(window), None)), [Some((20, 30)), None]);
    assert_eq!([29, 28].map(|end| test.chart(None, Some(end))), [Some((19, 10)), None]);
    assert_eq!(test.add(Some(39 * MINUTE), None).unwrap().1.late, 1);

    let kept = test.service.list()[0].used_bytes;
    test.change(json!({ "keep": null }));
    assert!(test.service.list()[0].used_bytes < kept / 2);
    assert_eq!([None, Some(11)].map(|window| test.chart(window, None)), [Some((40, 10)), None]);
}

#[test]
fn a_lengthened_chart_starts_where_its_counts_begin() {
    for has_checkpoint in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let test = Test::open(Some(folder.path()), 0);
        test.play(0..=29);
        test.change(json!({ "window": "20m" }));
        test.change(json!({ "keep": "1h" }));
        test.service.maintain(has_checkpoint).unwrap();
        drop(test);

        let test = Test::open(Some(folder.path()), 29 * MINUTE);
        assert_eq!(test.chart(None, None), Some((19, 11)));
        assert_eq!([20, 19].map(|end| test.chart(Some(5), Some(end))), [Some((19, 1)), None]);
        assert_eq!(minute(&json!(test.service.list()[0].kept_since)), 19);
        let query = RisingKeys::parse(Default::default()).unwrap();
        let rising = test.ask(&Range::default().recent(), &query).unwrap();
        assert_eq!((minute(&rising["baseline_start"]), &rising["baseline_total"]), (19, &json!(8)));
        // The receipts of slices that had closed may be gone.
        assert_eq!(
            [19, 20].map(|minute| test.add(Some(minute * MINUTE), None).unwrap().1.late),
            [1, 0]
        );
        test.play(30..=49);
        assert_eq!(
            (test.chart(None, None), test.chart(Some(60), None)),
            (Some((30, 20)), Some((19, 32)))
        );
    }
}

#[test]
fn a_chart_that_has_had_no_events_can_be_lengthened_and_backfilled() {
    let test = Test::open(None, 59 * MINUTE);
    test.change(json!({ "window": "1h" }));
    test.add(Some(0), None).unwrap();
    assert_eq!(test.chart(None, None), Some((0, 1)));
}

/// Seconds to wait, minutes back for an earlier event's time, a group, and keys.
fn steps() -> impl Strategy<Value = Vec<(i64, Option<i64>, usize, Vec<u16>)>> {
    let keys = prop::collection::vec(prop_oneof![0..4u16, 0..400u16], 1..60);
    let wait = prop_oneof![20 => 0..40i64, 1 => 500..800i64];
    prop::collection::vec((wait, prop::option::weighted(0.2, 0..9i64), 0..3usize, keys), 1..80)
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn increments_are_answered_with_true_bounds(steps in steps(), is_roomy: bool, window in prop::option::of(1..=10i64)) {
        let (test, mut now, mut events) = (Test::open(None, 0), 10 * MINUTE, Vec::new());
        test.change(if is_roomy { json!({ "memory": "64KiB" }) } else { json!({ "memory": "2KiB", "max_memory": "72KiB" }) });
        for (wait, back, group, keys) in steps {
            now += 1000 * wait;
            let (group, time) = (["", "DE", "FR"][group], now - back.unwrap_or(0) * MINUTE);
            let (mut batch, mut truths) = (Batch::default(), Vec::new());
            for key in keys {
                batch.push(key.to_string().as_bytes(), group.as_bytes(), 2, back.and(Some(time))).unwrap();
                events.push((key, group, time / MINUTE));
                let counts = |&&(other, its_group, minute): &&(u16, &str, i64)| {
                    other == key && (group.is_empty() || its_group == group) && minute > now / MINUTE - window.unwrap_or(10)
                };
                truths.push(2 * events.iter().filter(counts).count() as u64);
            }
            test.at(now).service.deliver("plays", Delivery::Events(batch.clone()).into()).unwrap();
            if back.is_none() {
                let (replies, _) = test.service.bounds_after("plays", &batch, window.map(|minutes| minutes * MINUTE)).unwrap();
                for ([lower, upper], truth) in replies.into_iter().zip(truths) {
                    prop_assert!((2..=truth).contains(&lower) && truth <= upper && (lower == upper || !is_roomy));
                }
            }
        }
    }
}

#[test]
fn an_increment_soon_looks_in_one_slice_and_its_memory_returns_when_idle() {
    let test = Test::open(None, 0);
    test.change(json!({ "window": "100m" }));
    test.play(0..=49);
    let mut batch = Batch::default();
    batch.push(b"rain", b"DE", 1, None).unwrap();
    let (before, ask) = (test.service.list()[0].used_bytes, || {
        test.service.bounds_after("plays", &batch, None).unwrap()
    });
    assert_eq!(ask(), (vec![[50, 50]], 49));
    (0..48).for_each(|_| drop(ask()));
    assert_eq!(ask(), (vec![[50, 50]], 1));
    assert!(test.service.list()[0].used_bytes > before);
    [50, 51]
        .into_iter()
        .for_each(|minute| test.at(minute * MINUTE).service.maintain(false).unwrap());
    assert_eq!(test.service.list()[0].used_bytes, before);
}

#[tokio::test(start_paused = true)]
async fn an_answer_waits_up_to_30_seconds_for_other_slow_queries() {
    #[derive(Debug)]
    struct Slow;

    impl Query for Slow {
        fn rows(&self) -> Option<usize> {
            None
        }

        fn cost(&self, _: &Snapshot) -> usize {
            usize::MAX
        }

        fn answer(&self, _: &Snapshot, _: &AtomicBool) -> Result<Vec<u8>> {
            Ok(Vec::new())
        }
    }

    let service = Test::open(None, 0).service;
    for (seconds, expected) in [(29, Ok(())), (31, Err(Reason::Busy))] {
        let queries = Queries::default();
        let others = queries.slow.acquire_many(queries.slow.available_permits() as u32).await;
        let others_finish = async {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            drop(others);
        };
        let snapshot = service.read("plays", |chart, now| chart.snapshot(&Range::default(), now));
        let answer =
            queries.answer(snapshot.unwrap(), Arc::new(Slow), Instant::now(), QuerySource::Request);
        let (answer, ()) = tokio::join!(answer, others_finish);
        assert_eq!(answer.map(drop).map_err(|error| error.reason), expected);
    }
}
