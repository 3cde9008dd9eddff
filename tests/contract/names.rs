use mcp_typestate::{Capability, CapabilitySet};
use serde_json::json;

use crate::assert_wire;
// A glob, to show that it shadows nothing that this file uses.
use crate::odd::*;

#[test]
fn tools_with_alike_names_each_get_a_suffix_of_their_own() {
    assert_eq!(
        [GetItemXab271e::NAME, GetItemX558cb7::NAME, GetItemXe91402::NAME],
        ["get-item", "get_item", "get.item"]
    );
}

#[test]
fn no_tool_takes_the_name_of_a_fixed_item_or_of_the_prelude() {
    let names: Vec<&str> =
        vec![ContractTool::NAME, RevisionTool::NAME, OptionTool::NAME, StringTool::NAME, SelfTool::NAME];
    assert_eq!(names, ["contract", "revision", "option", "string", "self"]);
    let text: Option<String> = Some(std::format!("{}", str::len("ab")));
    assert_wire(StringTool { mode: Some(string::Mode::A), text }, json!({"mode": "a", "text": "2"}));
    assert_wire(std_tool::Mode::B, json!("b"));
    assert_eq!(Contract::members().len(), Capabilities::members().len() + 25);
}

#[test]
fn any_text_gives_an_identifier() {
    assert_eq!([GrU00f6U00dfE::NAME, U68c0U7d22::NAME], ["größe", "检索"]);
    assert_eq!([Empty::NAME, N2fa::NAME, NotU003f::NAME], ["", "2fa", "!?"]);
}

#[test]
fn fields_keep_their_names_on_the_wire() {
    let moved = Move { r#type: "a".into(), self_: "b".into(), ..Move::new("", "") };
    let moved = moved.with_new("c").with_clone("d").with_gen("e").with_underscore_id("f").with_id("g");
    assert_wire(
        moved.with_foo_bar("h").with_foo_underscore_bar("i").with_n2x("j").with_empty("k"),
        json!({
            "type": "a", "self": "b", "new": "c", "clone": "d", "gen": "e", "_id": "f", "id": "g",
            "fooBar": "h", "foo_bar": "i", "2x": "j", "": "k",
        }),
    );
}

#[test]
fn variants_keep_their_values_on_the_wire() {
    use compare::Op;
    assert_wire(
        [Op::Less, Op::LessEqual, Op::Empty, Op::SelfValue, Op::AscX72d688, Op::AscXad8a6e],
        json!(["<", "<=", "", "Self", "asc", "ASC"]),
    );
}
