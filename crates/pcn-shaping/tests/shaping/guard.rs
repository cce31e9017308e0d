use om_session::{Block, Content, Json, ToolCall};
use pcn_shaping::repair;

fn thinking(text: &str, signed: bool) -> Block {
    Block::Thinking { text: text.into(), signed }
}

fn call(content: &str) -> Block {
    Block::Call(ToolCall::new("c", "write", Json::of(&serde_json::json!({"content": content}))))
}

fn repaired(blocks: Vec<Block>) -> Option<Vec<Block>> {
    repair(&Content(blocks), 200).map(|shaped| shaped.content.0)
}

#[test]
fn row_06_runs_and_short_cycles_are_collapsed() {
    for (unit, times) in [
        ("【", 4_000),
        ("【", 200),
        ("?!", 15_000),
        ("👍🏽", 300),
        ("Wait, no. ", 60),
        ("\n", 9_000),
        ("-", 4_000),
    ] {
        let (text, short) = (format!("So:{}", unit.repeat(times)), format!("So:[{unit:?} × {times}]"));
        assert_eq!(repaired(vec![Block::text(&text)]), Some(vec![Block::text(&short)]));
        assert_eq!(
            repaired(vec![thinking(&text, false), call("")]),
            Some(vec![thinking(&short, false), Block::Kept(1)])
        );
    }
}

#[test]
fn row_06_layout_and_data_are_not_degeneration() {
    for text in [
        format!("| a |\n|{}|", "-".repeat(400)),
        "| --- ".repeat(120),
        "─".repeat(300),
        format!("{}return", " ".repeat(400)),
        format!("[{}0]", "0x00, ".repeat(256)),
        format!("iVBORw0KGgo{}ElFTkSuQmCC", "A".repeat(600)),
        format!("```\n{}```", "nop\n".repeat(2_000)),
        "【".repeat(199),
        "ha".repeat(30),
    ] {
        assert_eq!(repaired(vec![Block::text(&text)]), None, "{text}");
    }
    assert!(repaired(vec![Block::text(format!("```\n{}", "nop\n".repeat(2_000)))]).is_some());
}

#[test]
fn the_least_run_is_a_setting_with_a_floor() {
    let is_caught = |times, min_run| repair(&"【".repeat(times).into(), min_run).is_some();
    assert_eq!(
        [is_caught(50, 50), is_caught(49, 50), is_caught(8, 0), is_caught(7, 0)],
        [true, false, true, false]
    );
}

#[test]
fn row_05_tool_arguments_are_never_rewritten() {
    let run = "【".repeat(4_000);
    assert_eq!(repaired(vec![call(&run)]), None);
    assert_eq!(
        repaired(vec![Block::text(&run), Block::text(" "), call(&run)]).unwrap()[1..],
        [Block::Kept(2)]
    );
}

#[test]
fn row_03_signed_blocks_are_kept_or_dropped_whole() {
    let run = "【".repeat(4_000);
    let signature = Block::Native(om_session::Json::of(&"sig"));
    let answer = Block::Text { text: "Done".into(), signed: true };
    assert_eq!(
        repaired(vec![thinking(&run, true), thinking("ok", true), signature, answer]),
        Some(vec![Block::text("Done")])
    );
    assert_eq!(repaired(vec![thinking(&run, true), call("")]), Some(vec![Block::Kept(0), Block::Kept(1)]));
    assert_eq!(repaired(vec![thinking("ok", true), Block::text(&run)]).unwrap()[0], Block::Kept(0));
}

#[test]
fn a_repaired_reply_always_says_something() {
    for signed in [true, false] {
        let content = Content(vec![thinking(&"【".repeat(4_000), signed), Block::text("")]);
        let shaped = repair(&content, 200).unwrap();
        assert!(shaped.content.text().starts_with("[This reply"));
        assert_eq!(shaped.mark.credits.total(), content.tokens() - shaped.content.tokens());
    }
}
