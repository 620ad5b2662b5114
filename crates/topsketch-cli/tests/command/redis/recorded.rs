//! Replies and dumps that were recorded from Redis with its module.

use base64::prelude::*;
use serde_json::Value;

use super::support::{Client, Redis};
use crate::support::shared;

fn cases(file: &str) -> Vec<Value> {
    let text =
        shared().map(|folder| std::fs::read_to_string(folder.join("compat").join(file)).unwrap());
    text.iter()
        .flat_map(|text| text.lines())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A character stands for a byte.
fn bytes(text: &Value) -> Vec<u8> {
    text.as_str().unwrap().chars().map(|character| character as u8).collect()
}

fn call(client: &mut Client, words: &Value) -> Vec<u8> {
    client.call(&words.as_array().unwrap().iter().map(bytes).collect::<Vec<_>>())
}

fn check(client: &mut Client, name: &Value, steps: &Value) {
    for step in steps.as_array().unwrap() {
        let [reply, expected] = [call(client, &step["send"]), bytes(&step["reply"])];
        assert_eq!(
            reply.escape_ascii().to_string(),
            expected.escape_ascii().to_string(),
            "{name}: {}",
            step["send"]
        );
    }
}

#[test]
fn every_recorded_reply_matches() {
    let redis = Redis::in_memory("");
    for case in cases("redis-golden.jsonl") {
        let mut client = redis.client();
        client.ask("FLUSHALL");
        client.ask(&format!("HELLO {}", case["protocol"]));
        check(&mut client, &case["name"], &case["steps"]);
    }
}

#[test]
fn every_recorded_dump_loads_travels_and_can_be_rebuilt() {
    let redis = Redis::in_memory("");
    let mut client = redis.client();
    for case in cases("redis-dumps.jsonl") {
        let recorded = BASE64_STANDARD.decode(case["dump_base64"].as_str().unwrap()).unwrap();
        client.restore("k", &recorded);
        let own = client.dump("k");
        for payload in [recorded, own] {
            client.restore("k", &payload);
            check(&mut client, &case["name"], &case["checks"]);
        }
        if !case["name"].as_str().unwrap().ends_with("random-decay") {
            client.ask("FLUSHALL");
            case["commands"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|words| _ = call(&mut client, words));
            check(&mut client, &case["name"], &case["checks"]);
        }
    }
}
