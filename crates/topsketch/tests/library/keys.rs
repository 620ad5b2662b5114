//! The types of key that are converted on their way in.

use std::fmt::Debug;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use topsketch::{Algorithm, AsKey, CountMin, Error, Key, TopK};

use crate::support::{Exact, top, zipf};

/// Counts keys in each way, in too little memory, and saves them.
fn check<K: Key<Owned = K> + AsKey<K> + Clone + Ord + Debug>(key: impl Fn(u64) -> K) {
    let keys = Vec::from_iter(
        zipf(2000, 1.0, 1).take(3000).map(|rank| key(rank.wrapping_mul(0x9e37_79b9_7f4a_7c15))),
    );
    let exact = Exact::of(keys.iter().chain(&keys).chain(&keys).cloned());
    for algorithm in [Algorithm::Leaders, Algorithm::SpaceSaving] {
        let mut top = top::<K>(algorithm, 4 << 10);
        keys.iter().for_each(|key| top.add(key.clone(), 1).unwrap());
        top.add_all(keys.iter().cloned()).unwrap();
        top.add_weighted(&keys, &vec![1; keys.len()]).unwrap();
        exact.check(&top);
        assert_eq!(TopK::<K>::from_bytes(&top.to_bytes()).unwrap().chart(10), top.chart(10));
    }
    let mut sketch = CountMin::<K>::with_dimensions(500, 3).unwrap();
    (0..3).for_each(|_| sketch.add_all(keys.iter().cloned()).unwrap());
    exact.check_bounds(&sketch);
}

fn address(n: u64) -> IpAddr {
    if n.is_multiple_of(3) {
        Ipv4Addr::from(n as u32).to_ipv6_mapped().into()
    } else {
        Ipv4Addr::from(n as u32).into()
    }
}

#[test]
fn each_type_comes_back_as_it_went_in_and_in_its_own_order() {
    check(|n| n as u32);
    check(|n| n as i16);
    check(|n| u128::from(n) << 40);
    check(|n| i128::from(n as i64) << 50);
    check(|n| Ipv4Addr::from(n as u32));
    check(|n| Ipv6Addr::from(u128::from(n) << 64));
    check(address);
    check(|n| (address(n % 7), (n >> 40) as i8));
    let string =
        |n: u64| (0..n % 4).map(|at| b"\0\x01a"[(n >> (9 + at)) as usize % 3]).collect::<Vec<_>>();
    check(|n| (string(n), String::from_utf8(string(n >> 20)).unwrap(), (n >> 62) as u8));
}

#[test]
fn the_saved_bytes_of_a_key_never_change() {
    let mut top = TopK::<(IpAddr, i16, String, u128)>::new();
    top.add((IpAddr::from([10, 0, 0, 1]), -2, "a\0".into(), 5), 1).unwrap();
    let key = TopK::<[u8]>::from_bytes(&top.to_bytes()).unwrap().chart(1).into_rows().remove(0).key;
    assert_eq!(hex::encode(key), format!("040a0000017ffe6100ff0000{:032x}", 5));
}

#[test]
fn narrow_integers_are_saved_as_python_and_sql_save_them() {
    let mut narrow = TopK::<u32>::new();
    narrow.add(u32::MAX, 3).unwrap();
    let wide = TopK::<i64>::from_bytes(&narrow.to_bytes()).unwrap();
    assert_eq!(wide.bounds(i64::from(u32::MAX)).lower, 3);
}

#[test]
fn keys_of_another_type_do_not_load() {
    let (mut text, mut wide) = (TopK::<str>::new(), TopK::<i64>::new());
    text.add("10.0.0.1", 1).and(wide.add(1 << 32, 1)).unwrap();
    assert!(matches!(TopK::<IpAddr>::from_bytes(&text.to_bytes()), Err(Error::WrongKind { .. })));
    assert!(matches!(
        TopK::<(u32, u16)>::from_bytes(&text.to_bytes()),
        Err(Error::WrongKind { .. })
    ));
    assert!(matches!(TopK::<u32>::from_bytes(&wide.to_bytes()), Err(Error::WrongKind { .. })));
}
