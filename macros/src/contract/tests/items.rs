use serde_json::{Value, json};

use super::lock::sample;
use super::module_code;

fn lock_with(additions: Value) -> Value {
    let mut lock = sample();
    lock["lockVersion"] = json!(2);
    lock["revision"] = json!("2025-11-25");
    lock["capabilities"] = json!(["prompts", "resources", "tools"]);
    lock["declinedCapabilities"] = json!([]);
    lock.as_object_mut().unwrap().extend(additions.as_object().unwrap().clone());
    lock
}

fn code(lock: &Value, options: &str) -> String {
    module_code(&lock.to_string(), options).unwrap()
}

fn templates(all: &[(&str, &str)]) -> Value {
    all.iter().map(|(uri, name)| (*uri, json!({"uriTemplate": uri, "name": name}))).collect()
}

#[test]
fn templates_with_one_name_or_none_are_told_apart_by_their_uris() {
    let names = |all: &[(&str, &str)]| {
        let code = code(&lock_with(json!({"tools": {}, "resourceTemplates": templates(all)})), "");
        let (_, module) = code.split_once("pub mod templates").unwrap();
        module.split("pub struct ").skip(1).map(|rest| rest.split(' ').next().unwrap().to_owned()).collect()
    };
    let few: Vec<_> = names(&[("b://{x}", "file"), ("c://{x}", "file"), ("d://{x}", "")]);
    assert!(few[0].starts_with("FileX") && few[1].starts_with("FileX") && few[0] != few[1], "{few:?}");
    assert_eq!(few[2], "DX");
    assert_eq!(names(&[("a://{x}", "file"), ("b://{x}", "file"), ("c://{x}", "file")])[1..], few[..2]);
}

#[test]
fn a_tool_gives_up_the_name_of_a_submodule_only_if_there_is_one() {
    let tools = json!({"prompts": {"name": "prompts", "outputSchema": {"type": "string"}}});
    assert!(!code(&lock_with(json!({"tools": tools})), "").contains("prompts_tool"));
    let lock = lock_with(json!({"tools": tools, "prompts": {"p": {"name": "p"}}}));
    assert!(code(&lock, "").contains("pub mod prompts_tool"));
    assert!(code(&lock, ", only = [prompts]").contains("pub mod prompts_tool"));
}

#[test]
fn the_items_of_a_capability_that_is_not_approved_get_no_types() {
    let mut lock = lock_with(
        json!({"prompts": {"p": {"name": "p"}}, "resourceTemplates": templates(&[("a://{x}", "a")])}),
    );
    lock["capabilities"] = json!(["resources.subscribe", "tools"]);
    let code = code(&lock, "");
    assert!(!code.contains("mod prompts") && code.contains("mod templates"));
}

#[test]
fn only_names_a_prompt_and_a_template_as_it_does_a_tool() {
    let lock = lock_with(json!({
        "prompts": {"p": {"name": "p"}, "q": {"name": "q"}},
        "declinedPrompts": ["r"],
        "resourceTemplates": templates(&[("a://{x}", "a"), ("b://{x}", "b"), ("c://{x}", "c")]),
    }));
    let code = code(&lock, r#", only = [p, a, "b://{x}"]"#);
    let has = |name| code.contains(&format!("pub struct {name} "));
    assert_eq!(["P", "A", "B", "Q", "C", "Read"].map(has), [true, true, true, false, false, false]);
    assert!(module_code(&lock.to_string(), ", only = [r]").unwrap_err().contains("declines `r`"));
}

#[test]
fn a_repeated_argument_gets_one_field_which_is_required_if_either_is() {
    let arguments = json!([{"name": "a"}, {"name": "b", "required": true}, {"name": "a", "required": true}]);
    let code = code(&lock_with(json!({"prompts": {"p": {"name": "p", "arguments": arguments}}})), "");
    assert!(code.contains("fn new (b : impl Into < String > , a : impl Into < String >)"), "{code}");
}

#[test]
fn the_documentation_says_how_a_tool_is_called() {
    let says = |support: &str, capability_key: &str| {
        let mut lock =
            lock_with(json!({"tools": {"t": {"name": "t", "execution": {"taskSupport": support}}}}));
        if let Some(list) = lock[capability_key].as_array_mut() {
            list.push(json!("tasks.requests.tools.call"));
        }
        lock.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let code = code(&lock, "");
        ["A call gives", "call_as_task", "only as a task"].map(|words| code.contains(words))
    };
    assert_eq!(says("required", "capabilities"), [false, true, true]);
    assert_eq!(says("required", "declinedCapabilities"), [false, true, true]);
    assert_eq!(says("optional", "capabilities"), [true, true, false]);
    assert_eq!(says("forbidden", "capabilities"), [true, false, false]);
    // Without the capability, the specification says to ignore `taskSupport`.
    assert_eq!(says("required", "neither"), [true, false, false]);
}
