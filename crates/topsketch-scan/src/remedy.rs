//! The advice for a user whose chart has rows that are not certain.

use topsketch::Algorithm;
use topsketch_engine::Top;
use topsketch_engine::spec::Spelling;
use topsketch_engine::units::show_size;

/// The advice for a job whose summaries have the same settings as `empty`.
pub fn remedy(empty: &Top, was_shrunk: bool, may_be_exact: bool, spelling: Spelling) -> String {
    let or_exact =
        if may_be_exact { spelling.fill(", or {exact} for exact counts") } else { String::new() };
    let step = match (empty.algorithm(), empty.memory()) {
        (Algorithm::HeavyKeeper, _) => {
            return "heavy-keeper proves nothing; the default algorithm does.".into();
        }
        (Algorithm::CountMin, _) => return "Try a wider sketch, or the default algorithm.".into(),
        _ if was_shrunk => spelling.fill("a greater {max_memory}"),
        (_, Some(memory @ ..=0x2000_0000)) => {
            format!("{} {}", spelling.of("memory"), show_size(8 * memory).replace(' ', ""))
        }
        (_, Some(_)) => spelling.fill("a smaller {k}"),
        (_, None) => spelling.fill("more {counters}"),
    };
    format!("Try {step}{or_exact}.")
}

/// The advice when all counts are exact, so that only a tie can leave a row uncertain.
pub fn remedy_for_ties(spelling: Spelling) -> String {
    spelling.fill("Those rows tie with a key that is not listed; try a greater {k}.")
}
