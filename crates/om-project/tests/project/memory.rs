use std::fs;

use om_project::{Briefing, Memory, MemoryError, SESSION_TOKENS};
use om_session::Body;
use om_tokens::{Tokens, count};

use crate::{Home, Session, noon};

fn texts(memory: &Memory) -> Vec<String> {
    memory.items().unwrap().into_iter().map(|item| item.text).collect()
}

#[test]
fn any_text_comes_back_as_one_item_and_can_be_removed() {
    let home = Home::new();
    let memory = Memory::of(&home.project());
    let all = [
        "Use pnpm",
        "Before a release:\n- run the tests\n\n  1. twice\n# really",
        "<!-- unclosed",
        "keep <!-- 2020-01-01T00:00:00Z, said in s1/2 --> as it is -->",
        "- 日本語で",
    ];
    let items = all.map(|text| memory.remember(text, noon(0)).unwrap());
    assert_eq!(memory.items().unwrap(), items);
    memory.remember("use  PNPM", noon(1)).unwrap();
    assert_eq!(memory.items().unwrap().len(), all.len());
    items.iter().for_each(|item| drop(memory.remove(&item.id()).unwrap()));
    assert_eq!(memory.items().unwrap(), []);
    assert!(matches!(memory.remove("abc"), Err(MemoryError::Unknown(_))));
    assert!(matches!(memory.remember(" \x1b[0m", noon(0)), Err(MemoryError::Empty)));
    assert!(matches!(memory.remember(&"word ".repeat(600), noon(0)), Err(MemoryError::TooLong(_))));
    assert!(!memory.remember("postgres://app:hunter2@db/main", noon(0)).unwrap().text.contains("hunter2"));
}

#[test]
fn a_file_edited_by_hand_is_read_and_keeps_every_other_byte() {
    let home = Home::new();
    let memory = Memory::of(&home.project());
    memory.remember("first", noon(0)).unwrap();
    let before = "\u{feff}# Mine\r\n<!-- a note\r\n- to myself -->\r\n\r\nA paragraph\r\nthat wraps.\r\n\r\n";
    let after = "## Style\r\n2. Tabs <!-- 2027-01-01T12:00:00Z --> always\r\n+ no line break";
    fs::write(memory.path(), format!("{before}* Use npm\r\n  for now\r\n{after}")).unwrap();
    assert_eq!(
        texts(&memory),
        ["A paragraph\nthat wraps.", "Use npm\nfor now", "Tabs  always", "no line break"]
    );

    memory.remove(&memory.items().unwrap()[1].id()).unwrap();
    memory.remember("Use pnpm", noon(0)).unwrap();
    let expected = format!("{before}{after}\r\n- Use pnpm <!-- 2027-01-01T12:00:00Z -->\r\n");
    assert_eq!(fs::read_to_string(memory.path()).unwrap(), expected);
}

#[test]
fn a_file_whose_lines_end_in_carriage_returns_is_read_and_keeps_them() {
    let home = Home::new();
    let memory = Memory::of(&home.project());
    memory.remember("first", noon(0)).unwrap();
    fs::write(memory.path(), "# Mine\r\r- Use npm\r  for now\r- Tabs\r").unwrap();
    assert_eq!(texts(&memory), ["Use npm\nfor now", "Tabs"]);

    memory.remove(&memory.items().unwrap()[0].id()).unwrap();
    memory.remember("Use pnpm", noon(0)).unwrap();
    let expected = "# Mine\r\r- Tabs\r- Use pnpm <!-- 2027-01-01T12:00:00Z -->\r";
    assert_eq!(fs::read_to_string(memory.path()).unwrap(), expected);
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_left_alone() {
    let home = Home::new();
    let memory = Memory::of(&home.project());
    memory.remember("first", noon(0)).unwrap();
    for bytes in [b"- caf\xe9\n".to_vec(), vec![b'x'; 300_000]] {
        fs::write(memory.path(), &bytes).unwrap();
        assert!(memory.remember("more", noon(0)).unwrap_err().to_string().contains("memory.md: "));
        assert_eq!(fs::read(memory.path()).unwrap(), bytes);
    }
}

#[test]
fn two_hosts_that_write_at_once_lose_nothing() {
    let home = Home::new();
    std::thread::scope(|scope| {
        for host in ["Pi", "omp"] {
            let memory = Memory::of(&home.project());
            scope.spawn(move || {
                (0..15).for_each(|n| drop(memory.remember(&format!("{host} {n}"), noon(n)).unwrap()))
            });
        }
    });
    assert_eq!(texts(&Memory::of(&home.project())).len(), 30);
}

#[test]
fn a_session_is_told_what_the_person_wrote_down_and_then_the_newest_rules() {
    let item = |n: i64| om_project::Item {
        text: format!("Rule {n}: {}", "some words ".repeat(20)),
        stated: Some(noon(n)),
        source: (n > 0).then(|| "s1/2".into()),
        is_local: false,
    };
    let items: Vec<_> = (0..100).map(item).collect();
    let briefing = Briefing::of(&items).unwrap();
    assert!((Tokens(1_400)..=SESSION_TOKENS).contains(&count(&briefing.text)));
    assert_eq!([0, 1, 99].map(|n| briefing.text.contains(&format!("Rule {n}:"))), [true, false, true]);
    assert_eq!(briefing.items + briefing.left_out, 100);
    assert_eq!(Briefing::of(&[]), None);

    let session = Session::of("today", [briefing.record(), Body::user("Go"), Body::reply("Done")]);
    assert_eq!(Briefing::on(&session.branch), Some(briefing));
}
