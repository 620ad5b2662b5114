//! `CHART.INCR`. The server's own tests move its clock.

use super::support::Redis;
use crate::service::support::now;
use crate::support::Folder;

#[test]
fn a_pipeline_gets_the_replies_that_its_commands_would_alone() {
    let script = format!(
        "CHART.CREATE c WINDOW 7d EVERY 1d KEEP 14d PUBLIC true => +OK
        CHART.ADD c a GROUP DE WEIGHT 10 TIME {} => :1
        CHART.INCR c a => *2 :11 :11
        CHART.INCR c b => *2 :1 :1
        CHART.INCR c a WEIGHT 5 => *2 :16 :16
        CHART.INCR c a GROUP DE => *2 :11 :11
        CHART.INCR c a GROUP FR => *2 :1 :1
        CHART.INCR c a WEIGHT 0 => *2 :18 :18
        CHART.ADD c a => :1
        CHART.INCR c a WINDOW 2d => *2 :10 :10
        CHART.INCR c a WINDOW 1h => -ERR window must be whole slices of 1d, at most 14d
        CHART.INCR c a TIME 1 => -ERR there is no option…
        CHART.INCR missing a => -ERR there is no chart…
        CHART.INCR c a => *2 :21 :21
        CHART.INCR c a WEIGHT 18446744073709551615 => -ERR…
        CHART.INCR c b WEIGHT 9223372036854775807 => *2 $19 9223372036854775808 $19 9223372036854775808",
        now() - 3 * 86_400
    );
    let (alone, folder) = (Redis::in_memory(""), Folder::new());
    alone.client().check(&script);

    let together = Redis::start(&folder, "");
    let mut client = together.client();
    let lines = || script.lines().map(|line| line.trim().split_once(" => ").unwrap());
    client.write(lines().map(|(command, _)| format!("{command}\r\n")).collect::<String>());
    for (command, expected) in lines() {
        let reply = client.shown();
        assert!(reply.starts_with(expected.trim_end_matches('…')), "{command}: {reply}");
    }
    drop(together);
    Redis::start(&folder, "").client().check("CHART.INCR c a => *2 :22 :22");
}
