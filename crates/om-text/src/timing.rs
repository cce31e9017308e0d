/// `text` without the last line that oh-my-pi adds to every command's output, such as
/// `Wall time: 0.52 seconds`.
pub fn without_timing(text: &str) -> &str {
    let is_number = |character: char| character.is_ascii_digit() || character == '.';
    text.strip_suffix(" seconds")
        .and_then(|rest| rest.trim_end_matches(is_number).strip_suffix("\n\nWall time: "))
        .unwrap_or(text)
}
