//! Rising keys against exact counts, in arithmetic that does not round.

use num_bigint::BigInt;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use topsketch::{Algorithm, Rank, Rising, Sum, TopK};

use crate::support::{Exact, proving, top, zipf};

/// Numbers are whole multiples of 2⁻⁴⁰⁰, which every float here is. A true rise is within 2 of these units.
const BITS: u32 = 400;

fn fixed(number: f64) -> BigInt {
    let (exponent, fraction) = (number.to_bits() >> 52 & 0x7ff, number.to_bits() & ((1 << 52) - 1));
    assert!(number >= 0.0, "{number}");
    if number == 0.0 {
        0.into()
    } else {
        BigInt::from(fraction | 1 << 52) << (exponent + u64::from(BITS) - 1075)
    }
}

fn true_rise(key: u64, [baseline, now]: &[Exact<u64>; 2], totals: [u64; 2], rank: Rank) -> BigInt {
    let expected = |bits| ((BigInt::from(baseline.count(&key)) * totals[1]) << bits) / totals[0];
    let came = |bits| BigInt::from(now.count(&key)) << bits;
    match rank {
        Rank::Gain => came(BITS) - expected(BITS),
        _ => came(2 * BITS).sqrt() - expected(2 * BITS).sqrt(),
    }
}

/// Everything that an answer claims.
fn check(rising: &Rising<u64>, sides: &[Exact<u64>; 2]) {
    let ([baseline, now], totals) = (sides, sides.each_ref().map(Exact::total));
    assert_eq!([rising.baseline_total(), rising.total()], totals);
    let rise = |key| true_rise(key, sides, totals, rising.rank());
    let mut unlisted = now.0.clone();
    for row in rising.rows() {
        assert!((row.lower..=row.upper).contains(&unlisted.remove(&row.key).unwrap()), "{row:?}");
        assert!((row.baseline_lower..=row.baseline_upper).contains(&baseline.count(&row.key)));
        let bounds = fixed(row.rise_lower) - 2..=fixed(row.rise_upper) + 2;
        assert!(row.rise_lower > 0.0 && bounds.contains(&rise(row.key)), "{row:?}");
        match rising.threshold() {
            Some(threshold) => {
                assert!(row.rise_upper > threshold);
                assert_eq!(row.certain, row.rise_lower > threshold);
            }
            None => assert_eq!(row.certain, row.rise_lower >= rising.unlisted_max()),
        }
    }
    if rising.threshold().is_none() && !rising.rows().is_empty() {
        assert_eq!(rising.is_complete(), rising.rows().iter().all(|row| row.certain));
    }
    let most = fixed(rising.unlisted_max()) + 2;
    assert!(unlisted.keys().all(|&key| rise(key) <= most), "an unlisted key rose more");
    assert!(rising.rows().is_sorted_by(|a, b| (b.rise_lower, a.key) < (a.rise_lower, b.key)));
}

/// Its `events` are shared among its `parts`. With `is_heavy`, they weigh nearly 2⁶⁴ together.
#[derive(Clone, Debug)]
struct Side {
    parts: usize,
    events: usize,
    keys: u32,
    first_key: u64,
    is_heavy: bool,
    seed: u64,
}

fn side() -> impl Strategy<Value = Side> {
    let keys = (select(vec![3, 40, 5000]), select(vec![0, 0, 2, 30]));
    (1..4usize, 1..3000usize, keys, any::<bool>(), any::<u64>()).prop_map(
        |(parts, events, (keys, first_key), is_heavy, seed)| Side {
            parts,
            events,
            keys,
            first_key,
            is_heavy,
            seed,
        },
    )
}

fn counted(side: &Side, like: &TopK<u64>) -> (Vec<TopK<u64>>, Exact<u64>) {
    let (mut parts, mut exact) = (vec![like.clone(); side.parts], Exact::of([]));
    for (at, key) in zipf(side.keys, 1.0, side.seed).take(side.events).enumerate() {
        let weight = if side.is_heavy { u64::MAX / side.events as u64 - at as u64 % 7 } else { 1 };
        parts[at % side.parts].add(side.first_key + key, weight).unwrap();
        exact.add(side.first_key + key, weight);
    }
    (parts, exact)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..Config::default() })]

    #[test]
    fn every_claim_holds(
        sides in [side(), side()],
        algorithm in select(proving().chain([Algorithm::Leaders; 3]).collect::<Vec<_>>()),
        memory in select(vec![1 << 10, 4 << 10, 1 << 20]),
        rank in select(vec![Rank::Gain, Rank::Relative]),
    ) {
        let like = TopK::builder().algorithm(algorithm).memory(memory).build().unwrap_or_else(|_| top(algorithm, 16 << 10));
        let [(baseline, before), (now, after)] = sides.map(|side| counted(&side, &like));
        let (baseline, now, exact) = (Sum::new(&baseline).unwrap(), Sum::new(&now).unwrap(), [before, after]);
        for k in [0, 1, 10, usize::MAX] {
            let rising = now.rising(&baseline, k, rank).unwrap();
            check(&rising, &exact);
            // A row's bounds are as narrow as the summaries can make them.
            for row in rising.into_rows() {
                let [now, before] = [&now, &baseline].map(|side| side.bounds(row.key));
                assert_eq!([row.lower, row.upper, row.baseline_lower, row.baseline_upper], [now.lower, now.upper, before.lower, before.upper]);
            }
        }
        for threshold in [0.0, 2.5, now.total() as f64 / 50.0] {
            check(&now.rising_above(&baseline, threshold, rank).unwrap(), &exact);
        }
    }

    /// Two keys whose shares hardly move, so that the rise is in the last digits of the counts.
    #[test]
    fn rounding_goes_outwards(counts in any::<[u64; 2]>(), shift in 1..64u32, moves in [0..3u64, 0..3u64]) {
        let before = counts.map(|count| (count >> shift).saturating_sub(2).max(1));
        let sides = [before, [before[0] + moves[0], before[1] + moves[1]]];
        let [baseline, now] = sides.map(|weights| weighted(&weights));
        for rank in [Rank::Gain, Rank::Relative] {
            let rising = now.rising(&baseline, 2, rank).unwrap();
            check(&rising, &sides.map(|weights| Exact((0..).zip(weights).collect())));
            let has_moved = u128::from(moves[0]) * u128::from(before[1]) != u128::from(moves[1]) * u128::from(before[0]);
            assert_eq!(rising.rows().len(), usize::from(has_moved));
            assert!(rising.rows().iter().all(|row| row.certain && row.rise_upper <= row.rise_lower * (1.0 + 1e-14)));
        }
    }
}

/// The keys are 0, 1 and so on.
fn weighted(weights: &[u64]) -> TopK<u64> {
    let mut top = TopK::new();
    top.add_weighted(&Vec::from_iter(0..weights.len() as u64), weights).unwrap();
    top
}

#[test]
fn gain_favours_the_large_and_relative_the_new() {
    let (baseline, now) = (weighted(&[800, 1200, 0]), weighted(&[484, 480, 36]));
    let rises = |rank| {
        let rising = now.rising(&baseline, 5, rank).unwrap();
        assert!(rising.is_complete());
        Vec::from_iter(rising.rows().iter().map(|row| (row.key, row.rise_lower, row.rise_upper)))
    };
    assert_eq!(rises(Rank::Gain), [(0, 84.0, 84.0), (2, 36.0, 36.0)]);
    assert_eq!(rises(Rank::Relative), [(2, 6.0, 6.0), (0, 2.0, 2.0)]);
    let above = now.rising_above(&baseline, 36.0, Rank::Gain).unwrap();
    assert_eq!((above.rows().len(), above.unlisted_max(), above.is_complete()), (1, 36.0, true));
    assert_eq!(above.into_rows()[0].key, 0);
}

#[test]
fn a_lower_bound_that_only_reaches_the_threshold_proves_nothing() {
    let mut now = top(Algorithm::Leaders, 1 << 10);
    now.add_all((1..5000).chain([0; 1000])).unwrap();
    let bounds = now.bounds(0);
    assert!(100 < bounds.lower && bounds.lower < bounds.upper);
    // The totals are equal, so a rise is a difference of counts.
    let baseline = |count| weighted(&[count, now.total() - count]);
    let rows =
        now.rising_above(&baseline(bounds.lower - 100), 100.0, Rank::Gain).unwrap().into_rows();
    assert_eq!((rows[0].key, rows[0].rise_lower, rows[0].certain), (0, 100.0, false));
    let rising = now.rising(&baseline(bounds.lower), usize::MAX, Rank::Gain).unwrap();
    assert!(rising.rows().iter().all(|row| row.key != 0));
}

#[test]
fn a_rank_goes_by_its_name() {
    for (rank, name) in [(Rank::Gain, "gain"), (Rank::Relative, "relative")] {
        assert_eq!((rank.to_string(), name.parse()), (name.into(), Ok(rank)));
    }
    assert!("most".parse::<Rank>().is_err());
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let (some, none) = (weighted(&[1]), weighted(&[]));
    let [mut seeded, mut keeper] =
        [TopK::builder().seed(1).build().unwrap(), top(Algorithm::HeavyKeeper, 64 << 10)];
    seeded.add(0u64, 1).and(keeper.add(0u64, 1)).unwrap();
    for (outcome, cause) in [
        (some.rising(&none, 1, Rank::Gain), "the baseline has no events"),
        (none.rising(&some, 1, Rank::Gain), "now has no events"),
        (some.rising(&seeded, 1, Rank::Gain), "seed"),
        (keeper.rising(&keeper, 1, Rank::Gain), "heavy-keeper proves no count"),
        (some.rising_above(&some, f64::NAN, Rank::Gain), "threshold must be 0 or more"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
