use std::collections::HashMap;

use om_session::{Branch, SessionFile};

use crate::{Sandbox, number};

#[test]
fn with_no_file_the_sample_is_replayed() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&["replay"]);
    assert_eq!((ran.code, &*ran.err), (0, ""));
    assert!(ran.out.contains("cold cache") && ran.out.contains("% less"), "{}", ran.out);
    assert!(ran.out.lines().all(|line| line.chars().count() <= 80));

    let report = sandbox.json(&["replay"]);
    let totals = &report["totals"];
    let summary = report["sessions"][0]["lastSummary"].as_str().unwrap();
    assert!(number(&totals["requests"]) > 200.0 && number(&totals["throughline"]["compactions"]) >= 2.0);
    assert!(summary.contains("Never edit anything under migrations/, and never push"));
    assert!(
        summary.contains("of filler, where a model would write]") && !summary.contains("stands in for what")
    );

    sandbox.write("sample.jsonl", sandbox.run(&["sample"]).out);
    assert_eq!(sandbox.json(&["replay", "sample.jsonl"])["totals"], *totals);
}

#[test]
fn each_edit_in_the_sample_matches_its_file_once() {
    let text = Sandbox::new().run(&["sample"]).out;
    let branch: Branch = SessionFile::parse(&text).unwrap().branch.into_iter().collect();
    let mut files = HashMap::new();
    let mut edits = 0;
    for result in branch.sources(0..branch.len()) {
        let Some((call, path)) =
            branch.call_of(result.pos).and_then(|call| Some((call, call.argument(&["path"])?)))
        else {
            continue;
        };
        if call.name == "read" {
            let text = result.content.text().into_owned();
            assert_eq!(*files.entry(path).or_insert_with(|| text.clone()), text);
        } else if call.name == "edit" {
            let [old, new] =
                ["oldText", "newText"].map(|key| call.arguments()["edits"][0][key].as_str().unwrap());
            assert_eq!(files[path].matches(old).count(), 1, "{path}: {old}");
            files.insert(path, files[path].replace(old, new));
            edits += 1;
        }
    }
    assert!(edits > 90);
}
