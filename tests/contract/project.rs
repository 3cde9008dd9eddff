//! The option `server`.

use mcp_typestate::caps::TasksExtension;
use mcp_typestate::revision::{V2025_06_18, V2026_07_28};
use mcp_typestate::{Has, ProjectLock, TypedTaskTool, contract};
use static_assertions::{assert_impl_all, assert_not_impl_any, assert_type_eq_all};

contract!(mod clock = "tests/contract/project.mcp.lock", server = clock);
contract!(mod mail = "tests/contract/project.mcp.lock", server = "my-mail", only = [send]);

assert_type_eq_all!(clock::Revision, V2025_06_18);
assert_type_eq_all!(mail::Revision, V2026_07_28);
assert_type_eq_all!(<mail::SendTool as TypedTaskTool>::System, TasksExtension);
assert_impl_all!(clock::Contract: Has<clock::Now>);
assert_not_impl_any!(clock::Contract: Has<mail::SendTool>);

#[test]
fn each_contract_has_the_policy_of_its_own_entry() {
    let project = ProjectLock::parse(include_str!("project.mcp.lock")).unwrap();
    assert_eq!(clock::policy(), project.get("clock").unwrap().policy());
    assert_eq!(mail::policy(), project.get("my-mail").unwrap().policy());
}
