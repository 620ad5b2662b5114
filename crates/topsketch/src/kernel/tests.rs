//! Every kernel that this CPU has must leave the portable one's state.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{
    BASELINE, Events, Homes, Job, Kernel, LANES, Lanes, List, Mask, Tags, cell_pairs, tag,
};
use crate::batch::BATCH;
use crate::hash::{halves, spread};
use crate::top_k::AnyEngine;
use crate::{AsKey, CountMin, Key, TopK};

/// The saved form and the memory layout, after each kind of batch.
fn states<K: Key + ?Sized>(
    kernel: Kernel,
    keys: &[impl AsKey<K> + Clone],
    weights: &[u64],
) -> Vec<String> {
    let mut states = Vec::new();
    for memory in [1 << 10, 8 << 10, 256 << 10] {
        let mut top = TopK::<K>::with_memory(memory).unwrap();
        let AnyEngine::Leaders(leaders) = &mut top.engine else { panic!("the default is Leaders") };
        leaders.kernel = kernel;
        top.add_all(keys.iter().cloned()).unwrap();
        top.add_weighted(keys, weights).unwrap();
        let AnyEngine::Leaders(leaders) = &mut top.engine else { panic!("the default is Leaders") };
        leaders.kernel = Kernel::Portable;
        states.push(format!("{leaders:?}"));
    }
    let mut sketch = CountMin::<K>::with_dimensions(2719, 5).unwrap();
    sketch.grid.kernel = kernel;
    sketch.add_all(keys.iter().cloned()).unwrap();
    sketch.add_weighted(keys, weights).unwrap();
    states.push(format!("{:?}", sketch.grid.cells));
    states
}

#[test]
fn every_kernel_leaves_the_state_of_the_portable_one() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut skewed = |bits| random.random::<u32>() as u64 >> random.random_range(bits..32);
    let integers: Vec<u64> = (0..50_003).map(|_| skewed(12)).collect();
    let weights: Vec<u64> = (0..50_003).map(|_| skewed(8)).collect();
    let strings: Vec<String> =
        integers.iter().map(|n| n.to_string().repeat(*n as usize % 7)).collect();

    let all = |kernel| {
        (states::<u64>(kernel, &integers, &weights), states::<str>(kernel, &strings, &weights))
    };
    let portable = all(Kernel::Portable);
    for kernel in [Kernel::Baseline, Kernel::fastest()] {
        assert!(all(kernel) == portable, "{kernel:?} differs");
    }
}

/// Holds each operation to its definition.
struct Definitions;

impl Job for Definitions {
    fn run(self, lanes: impl Lanes) {
        let mut random = Pcg64Mcg::seed_from_u64(2);
        // These differ in the bits that a carry from one lane to the next would change.
        let telling = [0, 1, 2, 0x7fff, 0x8000, 0x8001, 0xff00, 0x00ff, 0xffff];
        for _ in 0..5000 {
            let mut tag = || telling[random.random_range(0..telling.len())];
            let buckets = [(); 8].map(|()| (Tags([(); LANES].map(|()| tag())), tag()));
            let masks = buckets.map(|(tags, tag)| lanes.matches(&tags, tag));
            for (at, (tags, tag)) in buckets.into_iter().enumerate() {
                let equal = (0..LANES).filter(|&lane| tags.0[lane] == tag);
                assert!(masks[at].lanes().eq(equal), "{tags:?} {tag}");
                assert_eq!(lanes.empties(masks) >> at & 1 == 0, tags.0.contains(&tag));
            }
            let (positions, len) = (
                random.random::<[u32; 8]>(),
                (random.random::<u32>() >> random.random_range(0..32)) as usize,
            );
            assert_eq!(
                lanes.spread(positions, len),
                positions.map(|position| spread(position, len) as u32)
            );
        }
    }
}

#[test]
fn every_kernel_does_what_the_definitions_say() {
    Definitions.run(BASELINE);
    [Kernel::Portable, Kernel::fastest()].into_iter().for_each(|kernel| kernel.run(Definitions));
}

/// Sorts batches of every length into hits and misses, and holds that to a look at each event.
struct Sorting;

impl Job for Sorting {
    fn run(self, lanes: impl Lanes) {
        let mut random = Pcg64Mcg::seed_from_u64(3);
        let few_tags = |hash: u64| hash & !0xffc0;
        for len in 0..=BATCH {
            let bucket = |_| Tags([(); LANES].map(|()| tag(few_tags(random.random()))));
            let tags = Vec::from_iter((0..1 + len % 7).map(bucket));
            let hashes = Vec::from_iter((0..len).map(|_| few_tags(random.random())));
            let (mut homes, mut masks, mut pairs) = (List::new(), List::new(), List::new());
            let (mut hits, mut misses) = (Events::new(), Events::new());
            let homes = Homes::new(&mut homes, &hashes, tags.len());
            Events::partition(lanes, homes.probe(lanes, &tags, &mut masks), &mut hits, &mut misses);

            let bucket = |event: usize| spread(halves(hashes[event])[1], tags.len());
            let is_hit = |&event: &usize| tags[bucket(event)].0.contains(&tag(hashes[event]));
            assert!((0..len).all(|event| homes.bucket(event) == bucket(event)));
            assert!(hits.iter().eq((0..len).filter(is_hit)), "{len} events");
            assert!(misses.iter().eq((0..len).filter(|event| !is_hit(event))), "{len} events");
            hits.drain(len, |_, event| event % 3 > 0);
            assert!(hits.iter().eq((0..len).step_by(3).filter(is_hit)), "{len} events");

            let cells = Vec::from_iter(0..=len);
            let cells_of = cell_pairs(&mut pairs, &hashes, halves, &cells);
            for (event, &hash) in hashes.iter().enumerate() {
                let places = halves(hash).map(|position| spread(position, cells.len()));
                assert_eq!(cells_of(event).map(|&cell| cell), places);
            }
        }
    }
}

#[test]
fn every_kernel_sorts_a_batch_of_any_length_into_hits_and_misses() {
    [Kernel::Portable, Kernel::Baseline, Kernel::fastest()]
        .into_iter()
        .for_each(|kernel| kernel.run(Sorting));
}
