//! The Count-Min's own promises.

use topsketch::{AsKey, Conservative, CountMin, Error, Key};

use crate::support::{Exact, zipf};

fn sketch(keys: &[u64]) -> CountMin<u64> {
    let mut sketch = CountMin::with_dimensions(64, 3).unwrap();
    sketch.add_all(keys).unwrap();
    sketch
}

#[test]
fn the_usual_error_takes_54_kilobytes() {
    let sketch = CountMin::<str>::with_error(0.001, 0.01).unwrap();
    assert_eq!((sketch.width(), sketch.depth(), sketch.memory_used() / 1000), (2719, 5, 54));
}

#[test]
fn parts_add_up_to_the_whole_and_subtract_to_the_rest() {
    let stream: Vec<_> = zipf(1000, 1.0, 1).take(5000).collect();
    let (first, rest) = stream.split_at(1234);
    let mut sum = sketch(first);
    sum.merge(&sketch(rest)).unwrap();
    assert_eq!(sum.to_bytes(), sketch(&stream).to_bytes());

    sum.subtract(&sketch(first)).unwrap();
    let rest = sketch(rest);
    assert!(sum.is_subtracted() && sum.total() == rest.total());
    assert!((0..1000).all(|key| sum.estimate(key) == rest.estimate(key)));
    assert!(CountMin::<u64>::from_bytes(&sum.to_bytes()).unwrap().is_subtracted());
    let mut other = sketch(&[]);
    other.merge(&sum).unwrap();
    assert!(other.is_subtracted());
    other.clear();
    assert_eq!(other.to_bytes(), sketch(&[]).to_bytes());
}

#[test]
fn cells_widen_only_past_32_bits() {
    let mut sketch = CountMin::<u64>::with_dimensions(100, 1).unwrap();
    let narrow = sketch.memory_used();
    let growth = [u32::MAX.into(), 1].map(|weight| {
        sketch.add(1, weight).unwrap();
        sketch.memory_used() - narrow
    });
    assert_eq!(growth, [0, 400]);
}

#[test]
fn subtracting_what_was_not_added_changes_nothing() {
    let mut ours = sketch(&[1, 1, 2]);
    assert_eq!(ours.subtract(&sketch(&[2, 2])), Err(Error::NotAPart));
    assert_eq!(ours.to_bytes(), sketch(&[1, 1, 2]).to_bytes());
}

#[test]
fn batches_and_single_updates_agree() {
    let stream: Vec<_> = zipf(1000, 1.0, 1).take(3001).collect();
    let mut single = sketch(&[]);
    stream.iter().for_each(|key| single.add(key, 1).unwrap());
    assert_eq!(single.to_bytes(), sketch(&stream).to_bytes());
}

#[test]
fn conservative_updates_are_never_worse() {
    let stream: Vec<_> = zipf(1000, 1.0, 1).take(5000).collect();
    let (plain, mut tight) =
        (sketch(&stream), CountMin::<u64, Conservative>::with_dimensions(64, 3).unwrap());
    tight.add_all(&stream).unwrap();
    assert!((0..1000).all(|key| tight.estimate(key) <= plain.estimate(key)));
    assert!((0..1000).filter(|key| tight.estimate(key) < plain.estimate(key)).count() > 900);
}

/// A few heavy keys among many that were never added. A light key errs only by sharing a cell with
/// a heavy one in all twelve rows, which correlated rows make likely.
#[test]
fn rows_are_independent_on_keys_with_a_pattern() {
    fn errors<K: Key + ?Sized, T: AsKey<K>>(key: impl Fn(u64) -> T) -> usize {
        let mut sketch = CountMin::<K>::with_dimensions(512, 12).unwrap();
        (0..150).for_each(|n| sketch.add(key(n), 1000).unwrap());
        (150..400_000).filter(|&n| sketch.estimate(key(n)) > sketch.error_bound()).count()
    }
    // δ allows 2.5 of 400,000.
    assert!(errors::<u64, _>(|n| n) <= 2);
    assert!(errors::<u64, _>(|n| n << 32) <= 2);
    assert!(errors::<u64, _>(|n| n << 44) <= 2);
    assert!(errors::<[u8], _>(|n| [&[b'k'; 30][..], &n.to_be_bytes()].concat()) <= 2);
}

#[test]
fn five_million_plays_err_by_under_five_thousand() {
    let plays: Vec<_> = zipf(1_000_000, 1.0, 1).take(5_000_000).collect();
    let mut sketch = CountMin::<u64>::with_error(0.001, 0.01).unwrap();
    sketch.add_all(&plays).unwrap();
    let exact = Exact::of(plays);
    let errors: Vec<_> = exact.0.iter().map(|(key, count)| sketch.estimate(key) - count).collect();
    assert_eq!(sketch.error_bound(), 4998);
    assert!(errors.iter().all(|&error| error < 5000));
    let mean = errors.iter().sum::<u64>() / errors.len() as u64;
    assert!((690..800).contains(&mean), "the mean error is {mean}");
    assert!(!sketch.is_noise(1) && sketch.is_noise(0));
    assert_eq!(sketch.likely_lower(1), sketch.estimate(1) - 4998);
}

#[test]
fn an_estimate_is_the_least_of_the_keys_cells() {
    let sketch = sketch(&zipf(1000, 1.0, 1).take(5000).collect::<Vec<_>>());
    for key in 0..1000 {
        let cells = sketch
            .columns(key)
            .into_iter()
            .enumerate()
            .map(|(row, column)| sketch.cell(row, column));
        assert_eq!(cells.min(), Some(Some(sketch.estimate(key))));
    }
    assert_eq!([sketch.cell(sketch.depth(), 0), sketch.cell(0, sketch.width())], [None; 2]);
}
