//! Edits a copy of this example, and checks which of its ends the compiler then refuses.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

const LOCK: &str = "contract/stock.mcp.lock";
const SERVER: &str = "src/bin/stock_server.rs";
const CLIENT: &str = "src/bin/stock_client.rs";

/// The part of a manifest that the example inherits from the repository's workspace.
const WORKSPACE: &str = r#"
[workspace]
package = { version = "0.1.0", edition = "2024", rust-version = "1.89", license = "MIT" }
lints = {}

[profile.dev]
debug = "line-tables-only"
"#;

#[test]
fn a_mistake_breaks_the_build_of_the_end_that_it_concerns() {
    let copy = ExampleCopy::new();
    assert_eq!(copy.errors(), []);

    let server = original(SERVER);
    let (start, end) = (server.find("async fn ship").unwrap(), server.find("async fn template_").unwrap());
    copy.write(SERVER, &[&server[..start], &server[end..]].concat());
    copy.assert_breaks(SERVER, "not all trait items implemented, missing: `ship`");
    copy.write(SERVER, &server);

    copy.edit_tools(|tools| tools["audit"] = json!({"name": "audit", "inputSchema": {"type": "object"}}));
    copy.assert_breaks(SERVER, "not all trait items implemented, missing: `audit`");

    // The client only prints this number.
    copy.edit_tools(|tools| {
        tools["ship"]["outputSchema"]["properties"]["in_stock"] = json!({"type": "string"})
    });
    copy.assert_breaks(SERVER, "expected `String`, found `u64`");

    // The server may ignore an argument, but the client has to send it.
    copy.edit_tools(|tools| {
        let schema = &mut tools["ship"]["inputSchema"];
        schema["properties"]["address"] = json!({"type": "string"});
        schema["required"] = json!(["item", "count", "address"]);
    });
    copy.assert_breaks(CLIENT, "takes 3 arguments but 2 arguments were supplied");

    copy.edit_tools(|tools| tools["ship"]["inputSchema"]["properties"]["count"] = json!({"type": "number"}));
    let files: Vec<_> = copy.errors().into_iter().map(|(file, _)| file).collect();
    assert_eq!(files, [CLIENT, SERVER]);
}

struct ExampleCopy(PathBuf);

impl ExampleCopy {
    fn new() -> Self {
        let copy = ExampleCopy(Path::new(env!("CARGO_TARGET_TMPDIR")).join("closed-system"));
        for file in [LOCK, SERVER, CLIENT, "contract/src/lib.rs"] {
            copy.write(file, &original(file));
        }
        let library = json!(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2)).to_string();
        copy.write("Cargo.toml", &(original("Cargo.toml").replace(r#""../..""#, &library) + WORKSPACE));
        copy.write(
            "contract/Cargo.toml",
            &original("contract/Cargo.toml").replace(r#""../../..""#, &library),
        );
        copy.write("Cargo.lock", &original("../../Cargo.lock"));
        copy
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.0.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Starts from the original lock each time.
    fn edit_tools(&self, edit: impl FnOnce(&mut Value)) {
        let mut lock: Value = serde_json::from_str(&original(LOCK)).unwrap();
        edit(&mut lock["tools"]);
        self.write(LOCK, &lock.to_string());
    }

    /// The file and the text of each error, in order of file.
    fn errors(&self) -> Vec<(String, String)> {
        // In the repository's own target folder, where most of the dependencies are built already.
        let output = Command::new(env!("CARGO"))
            .args(["check", "--offline", "--bins", "--keep-going", "--message-format=json", "--target-dir"])
            .arg(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap())
            .current_dir(&self.0)
            .output()
            .unwrap();
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        let messages = lines.map(|line| line.unwrap()["message"].take());
        let errors = messages.filter(|message| message["level"] == "error").filter_map(|error| {
            let file =
                error["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?["file_name"]
                    .as_str()?;
            Some((file.replace('\\', "/"), error["rendered"].as_str()?.to_owned()))
        });
        let mut errors: Vec<_> = errors.collect();
        assert_eq!(output.status.success(), errors.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
        errors.sort();
        errors
    }

    #[track_caller]
    fn assert_breaks(&self, file: &str, words: &str) {
        let errors = self.errors();
        assert!(
            matches!(&errors[..], [(found, text)] if found == file && text.contains(words)),
            "{errors:#?}"
        );
    }
}

fn original(file: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}
