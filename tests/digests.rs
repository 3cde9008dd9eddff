//! A tool's digest depends on its JSON value alone. Any crate in a user's build can turn on a feature
//! of serde_json, so `.ci/run json_features` runs this again with those that change a `Value`.

use mcp_typestate::negotiation::{Advertisement, Record, negotiate};
use mcp_typestate::{Lock, Policy, Proof};
use serde_json::json;
use sha2::{Digest, Sha256};

/// The text that is hashed for a value, and other ways to write that value.
const VALUES: &[(&str, &[&str])] = &[
    ("0.00001", &["1e-05", "1E-5", "0.000010"]),
    ("1e-7", &["0.0000001", "1e-07"]),
    ("0.1", &["0.10", "0.1000000000000000000001"]),
    ("0", &["-0", "0.0", "-0.0", "0e5", "1e-999"]),
    ("-100", &["-1e2", "-100.0"]),
    ("9007199254740993", &[]),
    ("18446744073709551615", &[]),
    ("-9223372036854775808", &[]),
    ("1.8446744073709552e+19", &["18446744073709551616", "1.8446744073709552e19"]),
    ("-1e+30", &["-1000000000000000000000000000000", "-1E30"]),
    (r#"{"a":[{"c":1,"d":2.5}],"b":null}"#, &[r#"{"b": null, "a": [{"d": 2.50, "c": 1.0}]}"#]),
];

/// A tool with sorted keys. serde reads its schema as raw text, and buffers its unknown field.
fn tool(value: &str) -> String {
    format!(r#"{{"inputSchema":{{"default":{value}}},"name":"t","x-unknown":{value}}}"#)
}

fn lock(value: &str) -> String {
    let tool = tool(value);
    format!(r#"{{"lockVersion":1,"revision":"2025-11-25","capabilities":["tools"],"tools":{{"t":{tool}}}}}"#)
}

fn record_of_server_with(value: &str) -> Record {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
    let tool = serde_json::from_str(&tool(value)).unwrap();
    let server = Advertisement::from_initialize_result(&hello).with_tools([tool]);
    let proof: Proof<()> = negotiate(&server, &Policy::allow_all()).unwrap();
    proof.record().clone()
}

#[test]
fn each_way_to_write_a_value_has_the_digest_of_its_canonical_text() {
    for (canonical, others) in VALUES {
        let hex: String = Sha256::digest(tool(canonical)).iter().map(|byte| format!("{byte:02x}")).collect();
        for written in others.iter().chain([canonical]) {
            let record = record_of_server_with(written);
            let (_, digest) = record.listed.tool_digests().next().unwrap();
            assert_eq!(digest.to_string(), format!("sha256:{hex}"), "{written}");
        }
    }
}

#[test]
fn a_lock_matches_its_server_and_is_written_in_one_way() {
    for (canonical, others) in VALUES {
        let stored = Lock::parse(&lock(canonical)).unwrap();
        for written in *others {
            assert_eq!(stored.drift(&record_of_server_with(written)), [], "{written}");
            assert_eq!(Lock::parse(&lock(written)).unwrap().to_json(), stored.to_json());
        }
    }
}

#[test]
fn a_number_that_no_float_holds_is_refused() {
    let message = Lock::parse(&lock("[1e999]")).unwrap_err().to_string();
    assert!(message.contains("number out of range"), "{message}");
}
