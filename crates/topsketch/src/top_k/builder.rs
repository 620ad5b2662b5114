//! A top-K's parameters, and how each algorithm spends a budget.

use std::marker::PhantomData;

use super::{Algorithm, AnyEngine, TopK};
use crate::classics::{Capacity, CountMinHeap, HeavyKeeper, MAX_COUNTERS, MisraGries, SpaceSaving};
use crate::count_min::grid::{MAX_CELLS, Shape};
use crate::error::{Error, Result};
use crate::hash::{DEFAULT_SEED, Hasher};
use crate::key::Key;
use crate::leaders::Leaders;

pub const DEFAULT_MEMORY: usize = 1 << 20;

/// What a budget sets aside for the `TopK` itself.
pub const OWN_BYTES: usize = 240;

/// What a budget sets aside for a classic's boxed state.
const BOXED_BYTES: usize = 608;

const _: () = assert!(size_of::<TopK<str>>() <= OWN_BYTES);
const _: () = assert!(size_of::<HeavyKeeper<crate::store::ByteStore>>() <= BOXED_BYTES);
const _: () = assert!(size_of::<CountMinHeap<crate::store::ByteStore>>() <= BOXED_BYTES);

/// Refuses a budget that is out of range.
pub fn budget(bytes: usize) -> Result<usize> {
    if (1 << 10..=1 << 32).contains(&(bytes as u64)) {
        return Ok(bytes);
    }
    Err(Error::parameter("memory", format_args!("must be from 1 KiB to 4 GiB, not {bytes} bytes")))
}

/// Builds a [`TopK`]. Unless told otherwise, it is Leaders in 1 MiB.
///
/// A setting that the algorithm does not have is an error.
///
/// ```
/// use topsketch::{Algorithm, TopK};
///
/// let top = TopK::<str>::builder().algorithm(Algorithm::SpaceSaving).counters(1000).build()?;
/// # Ok::<(), topsketch::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct TopKBuilder<K: ?Sized> {
    algorithm: Algorithm,
    seed: u64,
    memory: Option<usize>,
    counters: Option<usize>,
    dimensions: Option<(usize, usize)>,
    candidates: Option<usize>,
    conservative: bool,
    decay: Option<f64>,
    key: PhantomData<fn(&K)>,
}

impl<K: Key + ?Sized> TopKBuilder<K> {
    pub(super) fn new() -> Self {
        Self {
            algorithm: Algorithm::default(),
            seed: DEFAULT_SEED,
            memory: None,
            counters: None,
            dimensions: None,
            candidates: None,
            conservative: false,
            decay: None,
            key: PhantomData,
        }
    }

    /// Chooses the algorithm.
    pub fn algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm, ..self }
    }

    /// Seeds the hash. Only summaries with the same seed merge.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The budget, from 1 KiB to 4 GiB. It covers every byte held between calls, keys too.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Sizes Space-Saving or Misra–Gries by its counters, at most 2²⁶, instead of by memory.
    pub fn counters(self, counters: usize) -> Self {
        Self { counters: Some(counters), ..self }
    }

    /// Sizes Count-Min or HeavyKeeper by its width and depth instead of by memory.
    pub fn dimensions(self, width: usize, depth: usize) -> Self {
        Self { dimensions: Some((width, depth)), ..self }
    }

    /// How many keys the heap of Count-Min or HeavyKeeper holds: 100 by default, and under a budget
    /// no more than fit in half of it.
    pub fn candidates(self, candidates: usize) -> Self {
        Self { candidates: Some(candidates), ..self }
    }

    /// Gives Count-Min [conservative](crate::Conservative) updates.
    pub fn conservative(self, conservative: bool) -> Self {
        Self { conservative, ..self }
    }

    /// The base of HeavyKeeper's decay, above 0 and below 1: 0.9 by default.
    pub fn decay(self, decay: f64) -> Self {
        Self { decay: Some(decay), ..self }
    }

    /// The empty summary, or an error that names the parameter at fault.
    pub fn build(&self) -> Result<TopK<K>> {
        self.check_settings_apply()?;
        let by_memory = self.counters.is_none() && self.dimensions.is_none();
        let memory = budget(self.memory.unwrap_or(DEFAULT_MEMORY))?;
        let room = memory - OWN_BYTES - BOXED_BYTES;
        let hasher = Hasher::new(self.seed);
        let engine = match self.algorithm {
            Algorithm::Leaders => AnyEngine::Leaders(Leaders::new(memory - OWN_BYTES, hasher)),
            Algorithm::SpaceSaving => {
                AnyEngine::SpaceSaving(SpaceSaving::new(self.capacity(room)?, hasher).into())
            }
            Algorithm::MisraGries => {
                AnyEngine::MisraGries(MisraGries::new(self.capacity(room)?, hasher).into())
            }
            Algorithm::CountMin => {
                let (shape, heap) = self.grid_and_heap(room, 4, size_of::<u32>())?;
                AnyEngine::CountMin(
                    CountMinHeap::new(shape, self.conservative, by_memory, heap, hasher).into(),
                )
            }
            Algorithm::HeavyKeeper => {
                let (shape, heap) =
                    self.grid_and_heap(room, 2, HeavyKeeper::<K::Store>::CELL_BYTES)?;
                AnyEngine::HeavyKeeper(
                    HeavyKeeper::new(shape, self.decay.unwrap_or(0.9), heap, hasher)?.into(),
                )
            }
        };
        Ok(TopK { engine, total: 0, budget: by_memory.then_some(memory) })
    }

    fn check_settings_apply(&self) -> Result<()> {
        use Algorithm::{CountMin, HeavyKeeper, MisraGries, SpaceSaving};
        let settings: [(_, _, &[_]); 5] = [
            ("counters", self.counters.is_some(), &[SpaceSaving, MisraGries]),
            ("width and depth", self.dimensions.is_some(), &[CountMin, HeavyKeeper]),
            ("candidates", self.candidates.is_some(), &[CountMin, HeavyKeeper]),
            ("conservative", self.conservative, &[CountMin]),
            ("decay", self.decay.is_some(), &[HeavyKeeper]),
        ];
        for (name, given, algorithms) in settings {
            if given && !algorithms.contains(&self.algorithm) {
                let names: Vec<_> = algorithms.iter().map(|algorithm| algorithm.name()).collect();
                let reason =
                    format!("can be set for {}, not for {}", names.join(" and "), self.algorithm);
                return Err(Error::parameter(name, reason));
            }
        }
        if self.memory.is_some() && (self.counters.is_some() || self.dimensions.is_some()) {
            return Err(Error::parameter(
                "memory",
                "cannot be set along with counters, or width and depth",
            ));
        }
        Ok(())
    }

    fn capacity(&self, room: usize) -> Result<Capacity> {
        match self.counters {
            Some(counters) => Capacity::of("counters", counters),
            None => Ok(Capacity::within::<K::Store>(room, MAX_COUNTERS)),
        }
    }

    fn grid_and_heap(
        &self,
        room: usize,
        depth: usize,
        cell_bytes: usize,
    ) -> Result<(Shape, Capacity)> {
        let heap = Capacity::of("candidates", self.candidates.unwrap_or(100))?;
        if let Some((width, depth)) = self.dimensions {
            return Ok((Shape::new(width, depth)?, heap));
        }
        // The shape depends on the budget alone wherever an eighth of it holds the heap. So
        // summaries with different numbers of candidates can still merge.
        let heap_bytes = Capacity::usual_bytes::<K::Store>(heap.counters).clamp(room / 8, room / 2);
        let width = ((room - heap_bytes) / cell_bytes).min(MAX_CELLS) / depth / 2 * 2;
        Ok((Shape::new(width, depth)?, Capacity::within::<K::Store>(heap_bytes, heap.counters)))
    }
}
