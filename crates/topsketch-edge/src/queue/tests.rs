use super::*;

const HOUR: i64 = 3_600_000;

/// A queue with space for two payloads, and the clock that the test moves.
struct Test {
    queue: Queue,
    start: Instant,
    milliseconds: i64,
    is_pipe: bool,
    is_alone: bool,
}

impl Test {
    fn new(is_pipe: bool) -> Self {
        let settings = Settings {
            is_distinct: false,
            reading: Reading::Whole,
            id: Some("edge".into()),
            interval: Duration::from_secs(2),
            timeout: Duration::from_secs(30),
            max_unsent: 200,
            note: drop,
        };
        let start = Instant::now();
        Self {
            queue: Queue::new(settings, "the server", "plays", start),
            start,
            milliseconds: 0,
            is_pipe,
            is_alone: true,
        }
    }

    fn now(&self) -> Instant {
        self.start + Duration::from_millis(self.milliseconds as u64)
    }

    fn push(&mut self, number: u64, weight: u64) {
        let payload = Payload {
            positions: None,
            run: "run".into(),
            first: 0,
            first_weight: 0,
            number,
            remembered_until: self.milliseconds + HOUR,
            mark: None,
            weight,
            late: 0,
            gzipped: vec![0; 100],
        };
        self.queue.push(
            payload,
            Overflow::of(self.queue.settings.reading, self.is_pipe, self.is_alone),
            self.now(),
        );
    }

    /// Sends the first payload, and gives its number and the one that it follows.
    fn acknowledge(&mut self) -> (Option<u64>, Option<u64>) {
        let (payload, stamp) = self.queue.next(self.milliseconds).unwrap();
        let ack = Ack {
            accepted: payload.weight,
            late: 0,
            refused: None,
            duplicate: false,
            now: String::new(),
        };
        self.queue.record(Ok(ack), self.now(), self.milliseconds);
        (stamp.number, stamp.after)
    }

    fn fail(&mut self, failure: fn(anyhow::Error) -> Failure) {
        self.queue.record(Err(failure(anyhow!("it failed"))), self.now(), self.milliseconds);
    }

    fn has_room_at(&mut self, milliseconds: i64) -> Result<bool> {
        self.milliseconds = milliseconds;
        self.queue.make_room(self.now())
    }

    /// The accepted, dropped and unsent weight.
    fn close(mut self) -> [u64; 3] {
        let Tally { accepted, dropped, unsent, .. } = self.queue.close();
        [accepted, dropped, unsent]
    }
}

#[test]
fn a_payload_follows_the_last_for_as_long_as_the_server_remembers_that() {
    let mut test = Test::new(true);
    [3, 5, 9].into_iter().for_each(|number| test.push(number, 1));
    assert_eq!(test.acknowledge(), (Some(3), Some(0)));
    test.fail(Failure::Unavailable);
    test.milliseconds = HOUR - 1;
    assert_eq!(test.acknowledge(), (Some(5), Some(3)));
    test.milliseconds = HOUR;
    assert_eq!(test.acknowledge(), (Some(9), None));
    assert_eq!(test.close(), [3, 0, 0]);
}

#[test]
fn a_file_waits_for_room_until_the_timeout_which_each_reply_starts_again() {
    let mut test = Test::new(false);
    (1..=4).for_each(|number| test.push(number, 10));
    assert!(!test.has_room_at(30_000).unwrap());
    test.acknowledge();
    assert!(!test.has_room_at(60_000).unwrap());
    let error = test.has_room_at(60_001).unwrap_err().to_string();
    assert_eq!(error, "gave up after 30s (--timeout): the server does not answer");
    assert!(test.queue.next(0).is_none());
    assert_eq!(test.close(), [10, 0, 30]);
}

#[test]
fn a_pipe_drops_its_oldest_payloads_but_the_first_once_the_server_is_away() {
    for is_silent in [true, false] {
        let mut test = Test::new(true);
        [1, 20, 300, 4000].into_iter().for_each(|weight| test.push(weight, weight));
        assert!(!test.has_room_at(10_000).unwrap());
        if !is_silent {
            test.fail(Failure::Unavailable);
        }
        assert!(test.has_room_at(10_000 + i64::from(is_silent)).unwrap());
        assert_eq!(
            [test.acknowledge(), test.acknowledge()],
            [(Some(1), Some(0)), (Some(4000), Some(1))]
        );
        assert_eq!(test.close(), [4001, 320, 0]);
    }
}

#[test]
fn a_payload_over_a_limit_is_dropped_from_a_pipe_and_ends_a_file() {
    for (is_pipe, tally) in [(true, [0, 7, 0]), (false, [0, 0, 7])] {
        let mut test = Test::new(is_pipe);
        test.push(1, 7);
        test.fail(Failure::OverLimit);
        assert_eq!((test.queue.check().is_ok(), test.close()), (is_pipe, tally));
    }
}

#[test]
fn what_a_server_lost_of_its_window_is_told_by_weight() {
    for (reached, lost) in [(0, 3200), (2, 3000)] {
        let mut test = Test::new(true);
        for (time, number, weight) in [(0, 1, 10), (HOUR, 2, 200), (HOUR, 5, 3000)] {
            test.milliseconds = time;
            test.push(number, weight);
            test.acknowledge();
        }
        test.push(6, 40_000);
        assert!(!test.queue.step_back(5) && test.queue.step_back(reached));
        assert_eq!(test.acknowledge(), (Some(6), Some(reached)));
        assert_eq!(test.close(), [43_210, lost, 0]);
    }
}

#[test]
fn a_file_does_not_step_back_since_it_can_be_pushed_again() {
    let mut test = Test::new(false);
    test.push(1, 1);
    test.acknowledge();
    test.push(2, 1);
    assert!(!test.queue.step_back(0));
}

#[test]
fn a_queue_pauses_for_its_only_server_and_leaves_one_of_several_behind() {
    for is_alone in [true, false] {
        let mut test = Test { is_alone, ..Test::new(true) };
        test.queue.settings.reading = Reading::Queued;
        (1..=4).for_each(|number| test.push(number, 10));
        test.fail(Failure::Unavailable);
        assert_eq!(test.has_room_at(HOUR).ok(), is_alone.then_some(false));
        assert_eq!(test.close(), [0, 0, 40]);
    }
}

#[test]
fn only_an_absurd_payload_is_dropped_when_the_total_is_at_its_limit() {
    for (weight, tally) in [(7, [0, 0, 7]), (u64::MAX, [0, u64::MAX, 0])] {
        let mut test = Test::new(true);
        test.queue.skips_groups = true;
        test.push(1, weight);
        test.fail(Failure::OverLimit);
        assert_eq!(test.close(), tally);
    }
}
