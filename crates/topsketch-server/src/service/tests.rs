//! The service on a clock that the test moves.

use std::path::Path;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use topsketch_engine::Limit;

use super::*;
use crate::charts::{Batch, Claim, Counts, Delivery, Question, Range};
use crate::config::Limits;
use crate::store::ReceiptId;

const MINUTE: i64 = 60_000;

/// A chart of ten minutes, which keeps twelve.
const SETTINGS: Settings =
    Settings { window: 10 * MINUTE, every: MINUTE, memory: 1 << 10, max_memory: None };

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
            hosts: Vec::new(),
            limits: Limits::DEFAULT,
            is_demo: false,
            clock: Arc::new(move || clock.load(Relaxed)),
        };
        let service = Service::new(config);
        service.load(data.map(|path| Folder::claim(path).unwrap())).unwrap();
        service.write(|writer| service.create(writer, "plays", SETTINGS)).unwrap();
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

    fn total(&self) -> u64 {
        let snapshot =
            self.service.read("plays", |chart, now| chart.snapshot(&Range::default(), now));
        let json =
            snapshot.unwrap().answer(&Question::Top(Limit::default()), &false.into()).unwrap();
        serde_json::from_slice::<serde_json::Value>(&json).unwrap()["total"].as_u64().unwrap()
    }
}

fn keyed(body: &str) -> Claim {
    Claim { id: ReceiptId::Key(b"key".into()), number: 0, after: None, mark: Some(body.into()) }
}

fn numbered(number: u64, after: Option<u64>) -> Claim {
    let id = ReceiptId::Run { edge: "edge".into(), run: "run".into() };
    Claim { id, number, after, mark: None }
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
    test.at(13 * MINUTE).service.tend(false).unwrap();
    assert_eq!((used(), test.service.list()[0].groups), (empty, 0));
}

#[test]
fn receipts_and_counts_survive_a_restart_whose_clock_is_behind() {
    for has_checkpoint in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let test = Test::open(Some(folder.path()), 30 * MINUTE);
        test.add(None, Some(numbered(3, None))).unwrap();
        test.service.tend(has_checkpoint).unwrap();
        drop(test);
        let test = Test::open(Some(folder.path()), 0);
        assert_eq!((test.is_repeat(numbered(3, None)), test.total()), (Ok(true), 1));
    }
}
