//! From which skew Space-Saving with 1,000 counters finds the top 100, and Leaders in its bytes.

use anyhow::Result;
use topsketch::{Algorithm, TopK};

use crate::hour::{Hour, TOP, with_hour};

pub fn run() -> Result<()> {
    println!("\n## Space-Saving with 1,000 counters, and Leaders in the same bytes: strings\n");
    for skew in [0.7, 0.8, 0.9, 1.0, 1.05, 1.1, 1.2, 1.3] {
        with_hour::<str, _>(skew, |hour| {
            let mut classic =
                TopK::builder().algorithm(Algorithm::SpaceSaving).counters(1000).build()?;
            let theirs = judge(hour, &mut classic)?;
            let bytes = classic.memory_used();
            let ours = judge(hour, &mut TopK::with_memory(bytes)?)?;
            println!("skew {skew:.2}, {} KiB: space-saving {theirs}; leaders {ours}", bytes >> 10);
            anyhow::Ok(())
        })?;
    }
    Ok(())
}

fn judge(hour: &Hour<str>, top: &mut TopK<str>) -> Result<String> {
    top.add_all(hour.events.iter().copied())?;
    let chart = top.chart(TOP);
    let certain = chart.rows().iter().filter(|row| row.certain).count();
    Ok(format!("{:>3} right, {certain:>3} certain", hour.right(&hour.checked(&chart), TOP)))
}
