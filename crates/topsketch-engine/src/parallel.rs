//! Shares independent jobs among threads.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

/// Does `work` on each item, on up to `threads` threads, of which the caller's is one. Each thread
/// takes the next item when it is free. Of several errors, that of the first item is given.
pub fn for_each<T: Send>(
    items: &mut [T],
    threads: usize,
    work: impl Fn(&mut T) -> Result<()> + Sync,
) -> Result<()> {
    let threads = threads.min(items.len());
    let queue = Mutex::new(items.iter_mut().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let run = || std::iter::from_fn(next).find_map(|(at, item)| Some((at, work(item).err()?)));
    std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(run)).collect();
        let own = run();
        let others =
            others.into_iter().filter_map(|other| other.join().expect("a worker panicked"));
        others.chain(own).min_by_key(|(at, _)| *at).map_or(Ok(()), |(_, error)| Err(error))
    })
}
