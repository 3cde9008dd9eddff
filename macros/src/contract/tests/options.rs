use serde_json::json;

use super::lock::sample;
use super::module_code;

fn code(options: &str) -> Result<String, String> {
    module_code(&sample().to_string(), options)
}

#[test]
fn options_may_be_written_in_any_usual_way() {
    let expected = code(r#", only = ["read"]"#).unwrap();
    for options in [", only = [read]", ", only = [r#read, read,],", ", only = [read];", "", ",", ";"] {
        assert_eq!(code(options).unwrap(), expected, "{options}");
    }
}

#[test]
fn a_faulty_option_is_told_what_to_write() {
    for (options, words) in [
        ("service", "put a comma before each option"),
        (", servise", "unknown option `servise`: write `service`"),
        (", \"service\"", "write `service`"),
        (", service = true", "`service` takes no value"),
        (", service, service", "`service` is given twice"),
        (", server", "write `server = \"name\"`"),
        (", server = a, server = b", "`server` is given twice"),
        (", only = \"read\"", "write `only = ["),
        (", only = [get-item]", "write `only = ["),
        (", only = [reed]", "approves nothing called `reed`: write one of `read`"),
        (", only = [wipe]", "declines `wipe`"),
    ] {
        let error = code(options).unwrap_err();
        assert!(error.contains(words), "{options}: {error}");
    }
}

#[test]
fn only_leaves_out_other_tools_and_renames_none() {
    let mut lock = sample();
    for name in ["get-item", "get_item"] {
        lock["tools"][name] = json!({"name": name});
    }
    let code = module_code(&lock.to_string(), r#", only = ["get-item"]"#).unwrap();
    assert!(code.contains("struct GetItemXab271e"));
    assert!(!code.contains("GetItemX558cb7") && !code.contains("struct Read"));
}
