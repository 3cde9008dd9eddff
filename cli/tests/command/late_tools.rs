//! A server that lists some of its tools only after it has started.

use serde_json::json;

use crate::support::{Project, tool};

fn peer_case_tools_arrive_late() {
    let project = Project::new();
    project
        .script("capabilities", json!({"tools": {"listChanged": true}}))
        .script("late", json!([tool("export")]));
    project.served("lock a.lock --allow export --wait 30").exits(0);
    assert!(project.json("a.lock")["tools"]["export"].is_object());
    project.served("check a.lock --wait 30").exits(0);
    project.served("lock a.lock --wait 30").exits(0).prints("kept");
    project.served("call --wait 30 export {}").exits(0).prints("ran \"export\"");
    project.served("call --wait 30 --lock a.lock export {}").exits(0).prints("ran \"export\"");
    project.served("check a.lock --wait 0").exits(1).prints("export");
}

trials! {
    peer_case_tools_arrive_late,
}
