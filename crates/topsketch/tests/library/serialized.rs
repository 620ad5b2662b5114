//! The feature `serde`.

use std::time::Duration;

use serde_json::{from_value, json};
use topsketch::{Bundle, Chart, CountMin, Rank, TopK, Window};

#[test]
fn summaries_and_answers_go_through_json() {
    let (mut top, mut before) = (TopK::<str>::new(), TopK::new());
    top.add("rain", 3).and(before.add("tide", 1)).unwrap();
    let mut window =
        Window::new(top.clone(), Duration::from_secs(2), Duration::from_secs(1), 0).unwrap();
    window.add(0, "rain", 2).unwrap();
    let all = (
        &top,
        window,
        Bundle::from(top.clone()),
        CountMin::<u64>::with_dimensions(9, 2).unwrap(),
        top.chart(1),
    );
    type All = (TopK<str>, Window<TopK<str>>, Bundle<TopK<str>>, CountMin<u64>, Chart<String>);
    let (loaded, window, bundle, sketch, chart): All = from_value(json!(all)).unwrap();
    assert_eq!(
        (loaded.chart(1), window.sum(..).unwrap().total(), bundle.total(), sketch.width()),
        (chart, 2, 3, 9)
    );

    assert_eq!(
        json!(top.chart(1))["rows"],
        json!([{"key": "rain", "count": 3, "lower": 3, "upper": 3, "certain": true}])
    );
    assert_eq!(json!(top.rising(&before, 1, Rank::Gain).unwrap())["rank"], "gain");
    assert!(from_value::<TopK<u64>>(json!(top)).unwrap_err().to_string().contains("holds text"));
}
