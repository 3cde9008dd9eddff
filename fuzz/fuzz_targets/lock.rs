//! A lock file that is accepted is written in one way, and reads back as itself.

#![no_main]

use mcp_typestate::Lock;
use mcp_typestate_fuzz::{CAPABILITIES, Choices, TOOL};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&mut Choices::new(bytes)));

fn check(choices: &mut Choices<'_>) {
    let mut file =
        json!({"lockVersion": 1, "revision": choices.revision(), "server": choices.word(TOOL), "tools": {}});
    for (key, words) in
        [("capabilities", CAPABILITIES), ("declinedCapabilities", CAPABILITIES), ("declinedTools", TOOL)]
    {
        file[key] = (0..choices.below(3)).map(|_| choices.word(words)).collect::<Value>();
    }
    for _ in 0..choices.below(4) {
        let (name, mut tool) = (choices.word(TOOL), choices.object(TOOL, 4));
        tool["name"] = name.as_str().into();
        file["tools"][name] = tool;
    }
    match Lock::parse(&String::from_utf8_lossy(&choices.damaged(&file))) {
        Ok(lock) => {
            let text = lock.to_json();
            let again = Lock::parse(&text).unwrap();
            assert_eq!((&again, again.to_json()), (&lock, text.clone()));
            assert_eq!(Lock::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), lock);
        }
        Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
    }
}
