//! What a Markdown page holds.

use std::fs;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    pub text: String,
    /// Each heading's, as GitHub makes it.
    pub anchors: Vec<String>,
    /// Those of images too.
    pub links: Vec<String>,
    /// Each fenced block's language and text.
    pub blocks: Vec<(String, String)>,
}

impl Page {
    /// `path` starts at the checkout's root.
    pub fn read(path: &str) -> Self {
        let text = fs::read_to_string(crate::root().join(path))
            .unwrap_or_else(|error| panic!("{path}: {error}"));
        let (mut page, mut words, mut language) = (Self::default(), String::new(), String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string())
                }
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (words, language) = (String::new(), name.into_string())
                }
                Event::Text(text) | Event::Code(text) => words.push_str(&text),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(Self::anchor(&words)),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push((std::mem::take(&mut language), words.clone()))
                }
                _ => {}
            }
        }
        Self { text, ..page }
    }

    pub fn anchor(heading: &str) -> String {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    }

    pub fn blocks_of(&self, language: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |(own, _)| own == language).map(|(_, text)| text.as_str())
    }

    /// The cells of each table row that starts with code, with the backticks around each taken off.
    pub fn rows(&self) -> impl Iterator<Item = Vec<&str>> {
        let rows = self.text.lines().filter(|line| line.starts_with("| `"));
        rows.map(|line| line.split('|').skip(1).map(|cell| cell.trim().trim_matches('`')).collect())
    }
}
