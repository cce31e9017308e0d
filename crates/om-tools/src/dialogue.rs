//! The arguments and details of question tools and todo tools.

use serde_json::Value;

use crate::activity::{Question, Todo, TodoState};

/// The questions of one call, with their answers from `details`. The arguments list several, or are one.
pub(crate) fn questions(arguments: &Value, details: &Value) -> Vec<Question> {
    let asked = arguments["questions"].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
    let question = |(index, asked): (usize, &Value)| {
        let text = text_of(asked, &["question", "prompt", "text"])?;
        let options = items(&asked["options"]).filter_map(|option| text_of(option, &["label", "value"]));
        Some(Question {
            text: text.into(),
            options: options.map(String::from).collect(),
            answer: answer_record(details, asked, text, index).and_then(answer),
        })
    };
    asked.iter().enumerate().filter_map(question).collect()
}

/// The part of `details` that answers one question. With a single question, that may be all of it.
fn answer_record<'a>(details: &'a Value, asked: &Value, text: &str, index: usize) -> Option<&'a Value> {
    match details.get("results").or(details.get("answers")) {
        Some(Value::Array(answers)) => answers.iter().find(|answer| {
            asked.get("id").is_some_and(|id| answer["id"] == *id) || answer["question"] == text
        }),
        Some(by_question) => by_question.get(text),
        None => (index == 0).then_some(details),
    }
}

/// All that the person chose or typed, joined by `; `. `record` holds it in fields, or is itself a
/// string.
fn answer(record: &Value) -> Option<String> {
    // When nobody answers in time, oh-my-pi picks an option itself.
    if record["timedOut"] == true {
        return None;
    }
    let chosen = items(&record["selectedOptions"]).chain(items(&record["selected"]));
    let typed = ["answer", "label", "customInput", "note"].map(|name| &record[name]);
    let parts: Vec<_> = chosen.chain(typed).chain([record]).filter_map(Value::as_str).collect();
    Some(parts.join("; ")).filter(|answer| !answer.is_empty())
}

/// The list in the details, or else in the arguments of a tool that is given the whole list each time.
pub(crate) fn todos(arguments: &Value, details: &Value) -> Option<Vec<Todo>> {
    if let Some(phases) = details["phases"].as_array() {
        return Some(phases.iter().flat_map(|phase| items(&phase["tasks"])).filter_map(todo).collect());
    }
    let lists = [
        &details["todos"],
        &details["tasks"],
        &arguments["todos"],
        &arguments["todoList"],
        &arguments["plan"],
    ];
    Some(lists.into_iter().find_map(Value::as_array)?.iter().filter_map(todo).collect())
}

fn todo(item: &Value) -> Option<Todo> {
    let state = match &*item["status"].as_str().unwrap_or_default().replace('-', "_") {
        "completed" | "done" => TodoState::Done,
        "in_progress" => TodoState::InProgress,
        "blocked" => TodoState::Blocked,
        "abandoned" | "cancelled" | "deleted" => TodoState::Abandoned,
        _ if item["done"] == true => TodoState::Done,
        _ => TodoState::Pending,
    };
    Some(Todo { text: text_of(item, &["content", "text", "subject", "title", "step"])?.into(), state })
}

/// The items of `list`; none if it is not an array.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// `value` if it is a string, or else the first of these fields that is one.
fn text_of<'a>(value: &'a Value, fields: &[&str]) -> Option<&'a str> {
    value.as_str().or_else(|| fields.iter().find_map(|field| value[field].as_str()))
}
