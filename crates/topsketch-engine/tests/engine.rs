//! The table, the running sum and the queries, against exact counts and against the library's own sum.

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use topsketch::{Algorithm, Label, Rank, Sum};
use topsketch_engine::rising::Threshold;
use topsketch_engine::slicing::{Slice, aligned};
use topsketch_engine::spec::Spelling;
use topsketch_engine::table::{
    GROUP_OVERHEAD, SUMMARY_OVERHEAD, Slices, StagedTable, TableLimits, within,
};
use topsketch_engine::{Answer, Limit, RisingQuery, RunningSum, Top};

/// Numbers from 0 to `most`, the small ones far more often.
fn skewed(mut seed: u64, most: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((most + 1) as f64).powf((seed >> 40) as f64 / (1 << 24) as f64) as u64 - 1
    })
}

/// Names of every length up to 40, some of which differ only in one byte.
fn name(number: u64) -> Vec<u8> {
    format!("{number:0>width$}", width = number as usize % 41).into()
}

fn claims(answer: &Answer) -> impl PartialEq + std::fmt::Debug + use<> {
    let rows = answer
        .rows
        .iter()
        .map(|row| (row.key.clone(), row.count, row.lower, row.upper, row.certain));
    (answer.total, answer.unlisted_max, answer.threshold, rows.collect::<Vec<_>>())
}

/// What happens in one step of a window.
#[derive(Clone, Debug)]
struct Step {
    events: usize,
    keys: u64,
    weight: u64,
    seed: u64,
    /// How many steps back its events belong.
    late: i64,
    /// How far the window then moves.
    moves: i64,
}

fn step() -> impl Strategy<Value = Step> {
    let one_of = |values: &[u64]| proptest::sample::select(values.to_vec());
    let sizes =
        (one_of(&[0, 1, 30, 600]), one_of(&[3, 200, 100_000]), one_of(&[1, 1, 1, 70_000, 1 << 48]));
    (sizes, any::<u64>(), one_of(&[0, 0, 0, 1, 3]), one_of(&[0, 1, 1, 1, 1, 7])).prop_map(
        |((events, keys, weight), seed, late, moves)| Step {
            events: events as usize,
            keys,
            weight,
            seed,
            late: late as i64,
            moves: moves as i64,
        },
    )
}

fn limit() -> impl Strategy<Value = Limit> {
    let share = Just(Limit::AboveShare { parts: 1, of: 200 });
    prop_oneof![
        (1..40usize).prop_map(Limit::Top),
        Just(Limit::Top(5000)),
        (0..30u64).prop_map(Limit::Above),
        share
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_running_sum_draws_what_a_sum_of_its_window_does(
        algorithm in proptest::sample::select(&Algorithm::ALL[..4]),
        memory in proptest::sample::select(&[1 << 10, 4 << 10, 64 << 10][..]),
        length in 1..9i64,
        limit in limit(),
        steps in prop::collection::vec(step(), 1..30),
    ) {
        let empty = Arc::new(Top::builder().algorithm(algorithm).memory(memory).build().unwrap());
        let (mut slices, mut running, mut end) = (Slices::new(), RunningSum::default(), 1);
        for Step { events, keys, weight, seed, late, moves } in steps {
            let slice = (end - 1 - late, end - late);
            running.forget(slice);
            for key in skewed(seed, keys).take(events) {
                let top = slices.entry(slice).or_insert_with(|| empty.clone());
                Arc::make_mut(top).add(name(key), weight).unwrap();
            }
            running.slide(&slices, end - length..end).unwrap();
            let sum = Sum::new(within(&slices, end - length..end).map(|(_, top)| &**top)).unwrap();
            let expected = limit.answer(Label::default(), &sum);
            assert_eq!(claims(&running.answer(Label::default(), limit)), claims(&expected));
            let ceilings: u64 = within(&slices, end - length..end).map(|(_, top)| top.untracked_max()).sum();
            for key in (0..5).map(name) {
                let ([lower, upper], looked_up) = (running.bounds(&key), sum.bounds(&key));
                assert_eq!(lower, looked_up.lower);
                assert!(algorithm == Algorithm::CountMin || (looked_up.upper..=looked_up.upper + ceilings).contains(&upper));
            }
            end += moves;
        }
    }
}

/// A summary in which key 0 has the first weight, key 1 the second, and so on.
fn weighted(weights: &[u64]) -> Top {
    let mut top = Top::new();
    top.add_weighted(&Vec::from_iter((0..weights.len() as u64).map(name)), weights).unwrap();
    top
}

#[test]
fn a_running_sum_is_built_a_few_slices_at_a_time() {
    let slices = Slices::from_iter((0..5).map(|at| ((at, at + 1), weighted(&[1 << at]).into())));
    let mut running = RunningSum::default();
    let mut step = || {
        let lacking = running.slide_partly(&slices, 0..5, &mut 2).unwrap().len();
        (lacking, running.bounds(&name(0)), running.is_empty())
    };
    assert_eq!(step(), (3, [3, 3], false));
    assert_eq!(step(), (1, [15, 15], false));
    assert_eq!(step(), (0, [31, 31], false));
    running.slide(&slices, 5..10).unwrap();
    assert!(running.is_empty());
}

#[test]
fn a_running_sum_reuses_the_memory_of_keys_that_have_left() {
    let (mut slices, mut running, mut bytes) = (Slices::new(), RunningSum::default(), Vec::new());
    for at in 0..40 {
        let mut top = Top::new();
        top.add_all((0..100).map(|key| format!("{at:>500}{key:>500}").into_bytes())).unwrap();
        slices.insert((at, at + 1), top.into());
        running.slide(&slices, at - 1..at + 1).unwrap();
        running.answer(Label::default(), Limit::Top(1));
        bytes.push(running.bytes());
    }
    assert!(bytes[1..].iter().all(|bytes| (200_000..250_000).contains(bytes)), "{bytes:?}");
}

#[test]
fn a_limit_is_read_exactly() {
    let above = |text| Limit::above(text).ok().map(|limit| (limit.threshold(2000), limit.rows()));
    assert_eq!(above("7"), Some((Some(7), 1000)));
    assert_eq!(above("29%"), Some((Some(580), 3)));
    assert_eq!(above("0.25%"), Some((Some(5), 400)));
    assert_eq!(above("100%"), Some((Some(2000), 1)));
    assert_eq!([above("100.1%"), above("1.5"), above("-1")], [None; 3]);
    let top = |text| Limit::top(text).ok().map(|limit| (limit.threshold(2000), limit.rows()));
    assert_eq!([top("3"), top("0")], [Some((None, 3)), None]);
}

#[test]
fn a_hidden_key_leaves_the_rows_and_stays_in_the_totals() {
    let (baseline, now) = (weighted(&[10, 10, 10, 70]), weighted(&[50, 30, 15, 5]));
    let is_shown = |key: &[u8]| key != name(0);
    for (parts, times) in [(vec![&now], 1), (vec![&now, &now], 2)] {
        let sum = Sum::new(parts).unwrap();
        let top = Limit::Top(1).answer_among(Label::default(), &sum, is_shown);
        assert_eq!((top.total, top.unlisted_max), (100 * times, 15 * times));
        assert_eq!((&top.rows[0].key[..], top.rows[0].certain), (&name(1)[..], true));
    }
    let query = RisingQuery::new(Some(1), None, Rank::Gain, Spelling::Flags).unwrap();
    let rose = query.answer_among(Label::default(), &[&now], &[&baseline], is_shown, None).unwrap();
    assert_eq!((rose.total, rose.baseline_total, rose.unlisted_max), (100, 100, 5.0));
    assert_eq!((&rose.rows[0].key[..], rose.rows[0].rise_lower), (&name(1)[..], 20.0));
}

#[test]
fn a_rise_is_held_against_a_share_of_nows_total() {
    let (baseline, now) = (weighted(&[10, 10, 80]), weighted(&[100, 60, 40]));
    let above = Threshold::parse("20%").ok();
    let query = RisingQuery::new(None, above, Rank::Relative, Spelling::Flags);
    assert!(query.is_err());
    let query = RisingQuery::new(None, above, Rank::Gain, Spelling::Flags).unwrap();
    assert_eq!(query.rows(), 1000);
    let label = Label::new(None, Some("DE".into()));
    let rose = query.answer(label.clone(), &[&now], &[&baseline]).unwrap();
    assert_eq!((rose.threshold, rose.unlisted_max), (Some(40.0), 40.0));
    assert_eq!((rose.rows.len(), rose.uncertain(), rose.is_complete()), (1, 0, Some(true)));
    assert_eq!((rose.expected(10), rose.label), (20.0, label));
}

#[test]
fn rows_that_only_may_exceed_the_threshold_are_uncertain() {
    let mut now = Top::with_memory(1 << 10).unwrap();
    now.add_all((1..5000).chain([0; 1000]).map(|key: u64| key.to_be_bytes().to_vec())).unwrap();
    let above = Threshold::Rise(now.bounds(&[0; 8][..]).lower as f64);
    let query = RisingQuery::new(None, Some(above), Rank::Gain, Spelling::Flags).unwrap();
    let mut baseline = Top::new();
    baseline.add(&b"other"[..], 1).unwrap();
    assert_eq!(query.answer(Label::default(), &[&now], &[&baseline]).unwrap().uncertain(), 1);
    let idle = query.answer(Label::default(), &[], &[&baseline]).unwrap();
    assert!(idle.note().is_some_and(|note| note.starts_with("now has no events")));
}

#[test]
fn with_no_baseline_any_key_may_have_risen_by_all_that_came() {
    let query = RisingQuery::new(None, Some(Threshold::Rise(1.0)), Rank::Relative, Spelling::Flags);
    let rose =
        |total| query.as_ref().unwrap().answer(Label::default(), &[&weighted(&[total])], &[]);
    for total in [7, (1 << 53) + 1] {
        let rose = rose(total).unwrap();
        assert!(rose.note().is_some_and(|note| note.starts_with("the baseline has no events")));
        assert_eq!((rose.rank, rose.is_complete()), (Rank::Relative, Some(false)));
        assert_eq!(rose.unlisted_max, if total == 7 { 7.0 } else { (total + 1) as f64 });
    }
}

type Event = (Slice, Vec<u8>, Vec<u8>, u64);

/// Events in `groups` groups and ten slices, a few of them out of order.
fn events(len: usize, groups: u64) -> Vec<Event> {
    let drawn = skewed(1, groups - 1).zip(skewed(2, 50_000)).zip(skewed(3, 3)).take(len);
    let event = |(at, ((group, key), weight)): (usize, _)| {
        let time = if at % 997 == 0 { at / 2 } else { at };
        (aligned(time as i64, len as i64 / 10), name(group), name(key), weight)
    };
    drawn.enumerate().map(event).collect()
}

fn counted(
    events: &[Event],
    empty: Top,
    memory: usize,
    threads: usize,
) -> anyhow::Result<StagedTable<Top>> {
    let mut table =
        StagedTable::new(empty, TableLimits::new(usize::MAX, memory, Spelling::Flags), threads);
    for (slice, group, key, weight) in events {
        table.push(*slice, group, (key, *weight), || ())?;
        assert!(table.bytes() <= memory);
    }
    table.flush(i64::MAX, || ())?;
    Ok(table)
}

fn check(table: &StagedTable<Top>, events: &[Event]) {
    let mut truth = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for (slice, group, key, weight) in events {
        *truth.entry((*slice, &group[..])).or_default().entry(key).or_default() += weight;
    }
    let summaries = table.table().sorted();
    let of_groups = table.table().groups().keys().map(|group| GROUP_OVERHEAD + group.len());
    let of_summaries = summaries.iter().map(|(.., top)| SUMMARY_OVERHEAD + top.memory_used());
    assert_eq!(table.table().bytes(), of_groups.chain(of_summaries).sum::<usize>());
    assert!(
        summaries.iter().map(|&(slice, group, _)| (slice, &group[..])).eq(truth.keys().copied())
    );
    for ((.., top), counts) in summaries.into_iter().zip(truth.values()) {
        assert_eq!(top.total(), counts.values().sum::<u64>());
        for (key, count) in counts {
            assert!((top.bounds(key).lower..=top.bounds(key).upper).contains(count));
        }
    }
}

#[test]
fn a_table_counts_each_event_in_its_summary_alike_on_any_number_of_threads() {
    let events = events(200_000, 60);
    let saved = [1, 3].map(|threads| {
        let table =
            counted(&events, Top::with_memory(8 << 10).unwrap(), usize::MAX, threads).unwrap();
        check(&table, &events);
        assert_eq!(table.shrunk_to(), None);
        let mut saved = Vec::new();
        table.table().save(&mut saved).unwrap();
        saved
    });
    assert!(saved[0] == saved[1]);
}

#[test]
fn at_its_limit_a_table_shrinks_and_still_holds() {
    let events = events(100_000, 20);
    for algorithm in [Algorithm::Leaders, Algorithm::SpaceSaving, Algorithm::MisraGries] {
        let table =
            counted(&events, Top::builder().algorithm(algorithm).build().unwrap(), 1 << 20, 2)
                .unwrap();
        check(&table, &events);
        assert!(table.shrunk_to().is_some_and(|budget| (2 << 10..16 << 10).contains(&budget)));
    }
}

#[test]
fn a_table_refuses_only_when_nothing_can_shrink() {
    let error =
        |empty, memory| counted(&events(50_000, 20), empty, memory, 1).err().unwrap().to_string();
    assert!(error(Top::new(), 128 << 10).contains("--max-memory, even at the least budget"));
    let sketch = Top::builder().algorithm(Algorithm::CountMin).build().unwrap();
    assert!(error(sketch, 16 << 20).contains("--max-memory, and they cannot shrink"));
}

#[test]
fn budgets_return_once_slices_have_left() {
    let events = events(100_000, 20);
    let mut table = counted(&events, Top::new(), 1 << 20, 1).unwrap();
    table.retire(i64::MAX);
    assert_eq!(table.table().bytes(), 0);
    (0..10).for_each(|_| table.flush(0, || ()).unwrap());
    assert_eq!(table.table().empty().memory(), Top::new().memory());
}

#[test]
fn an_event_that_would_overflow_is_refused_and_the_others_count() {
    let mut table = StagedTable::new(Top::new(), TableLimits::NONE, 1);
    table.push((0, 1), b"DE", (b"a", u64::MAX - 1), || ()).unwrap();
    assert!(table.push((0, 1), b"DE", (b"b", 2), || ()).is_err());
    table.flush(i64::MAX, || ()).unwrap();
    assert!(table.push((0, 1), b"DE", (b"b", 2), || ()).is_err());
    table.push((0, 1), b"DE", (b"c", 1), || ()).unwrap();
    assert_eq!(table.take().unwrap().get((0, 1), b"DE").unwrap().total(), u64::MAX);
}
