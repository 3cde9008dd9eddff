//! How the options `service` and `only` change the generated types.

use mcp_typestate::{CapabilitySet, contract};
use serde_json::json;
use static_assertions::{assert_type_eq_all, assert_type_ne_all};

use crate::{assert_wire, refusal};

contract!(mod plain = "tests/contract/stock.mcp.lock");
contract!(mod stock = "tests/contract/stock.mcp.lock", service);
contract!(mod part = "tests/contract/stock.mcp.lock", only = [put]);

assert_type_eq_all!(stock::get::Output, stock::put::Item);
assert_type_eq_all!(stock::get::OutputState, stock::put::ItemState);
assert_type_ne_all!(plain::get::Output, plain::put::Item);

#[test]
fn a_result_can_be_passed_on_as_an_argument() {
    let item = stock::get::Output::new(7_u16, stock::get::OutputState::Used);
    let put = stock::Put::new(vec![item]).with_shift(-5_i8);
    assert_wire(put, json!({"items": [{"count": 7, "state": "used"}], "shift": -5}));
}

#[test]
fn a_server_can_tell_null_from_absent() {
    assert_wire(stock::Put { items: vec![], shift: None }, json!({"items": []}));
    assert_wire(stock::Put { items: vec![], shift: Some(None) }, json!({"items": [], "shift": null}));
    assert_eq!(refusal::<stock::Put>(json!({})), "`items` is missing");
    assert_eq!(refusal::<stock::Put>(json!({"items": null})), "`items` is not an array");
}

#[test]
fn an_integer_is_narrow_only_with_service() {
    assert_wire(plain::Get::new(-1_i64), json!({"id": -1}));
    assert_wire(stock::Get::new(u32::MAX), json!({"id": u32::MAX}));
    assert_eq!(refusal::<stock::Get>(json!({"id": -1})), "`id` is not an integer that fits `u32`");
    assert_eq!(serde_json::from_value::<stock::Get>(json!({"id": 2.0})).unwrap(), stock::Get::new(2));
}

#[test]
fn only_narrows_the_set_and_keeps_the_policy() {
    let names: Vec<_> = part::Contract::members().iter().map(|member| member.name()).collect();
    assert_eq!(names, ["put", "tools"]);
    assert_eq!(part::policy(), plain::policy());
}
