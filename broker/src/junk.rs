//! Input for the property tests of parsers. `PROPTEST_CASES=100000` runs more of it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;

const MOST_PIECES: usize = 24;

pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Strings together pieces of a grammar, which `¦` separates, with any character now and then.
pub fn text(pieces: &'static str) -> BoxedStrategy<String> {
    let of_grammar = select(Vec::from_iter(pieces.split('¦'))).prop_map(str::to_owned);
    let piece = prop_oneof![9 => of_grammar, 1 => any::<char>().prop_map(String::from)];
    vec(piece, 0..MOST_PIECES).prop_map(|pieces| pieces.concat()).boxed()
}

/// This is such a text, in which some bytes may have become any others.
pub fn bytes(pieces: &'static str) -> impl Strategy<Value = Vec<u8>> {
    (text(pieces), vec(any::<(usize, u8)>(), 0..3)).prop_map(|(text, damage)| {
        let mut bytes = text.into_bytes();
        let length = bytes.len();
        for (at, byte) in damage.into_iter().filter(|_| length > 0) {
            bytes[at % length] = byte;
        }
        bytes
    })
}

/// Builds an object with these `names` at any depth, and these `texts` among its values. `¦` separates both.
pub fn object(names: &'static str, texts: &'static str) -> impl Strategy<Value = Value> {
    let object_of = move |value: BoxedStrategy<Value>| {
        vec((select(Vec::from_iter(names.split('¦'))), value), 0..6).prop_map(Value::from_iter)
    };
    let plain = prop_oneof![
        8 => select(Vec::from_iter(texts.split('¦'))).prop_map(Value::from),
        1 => text(texts).prop_map(Value::from),
        2 => any::<bool>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => select(vec![Value::Null, 0.into(), 5.into(), (-1).into(), u64::MAX.into()]),
    ];
    let nested = plain.prop_recursive(
        3,
        24,
        4,
        move |inner| prop_oneof![1 => vec(inner.clone(), 0..3).prop_map(Value::from), 2 => object_of(inner)],
    );
    object_of(nested.boxed())
}
