//! A pattern for one name, in the syntax of Go's `path.Match`.

use std::{iter::Peekable, str::Chars};

use regex::Regex;

pub enum Glob<'a> {
    Plain(&'a str),
    Pattern(Regex),
    Malformed,
}

impl<'a> Glob<'a> {
    pub fn new(pattern: &'a str) -> Self {
        if !pattern.contains(['*', '?', '[', '\\']) {
            return Self::Plain(pattern);
        }
        translate(pattern)
            .and_then(|source| Regex::new(&source).ok())
            .map_or(Self::Malformed, Self::Pattern)
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Plain(plain) => *plain == name,
            Self::Pattern(pattern) => pattern.is_match(name),
            Self::Malformed => false,
        }
    }
}

fn literal(character: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(character))
}

fn translate(pattern: &str) -> Option<String> {
    let (mut characters, mut source) = (pattern.chars().peekable(), "(?s)^".to_owned());
    while let Some(character) = characters.next() {
        source += &match character {
            '*' => ".*".to_owned(),
            '?' => ".".to_owned(),
            '[' => class(&mut characters)?,
            '\\' => literal(characters.next()?),
            plain => literal(plain),
        };
    }
    Some(source + "$")
}

/// What follows a `[`, up to its `]`.
fn class(characters: &mut Peekable<Chars>) -> Option<String> {
    let member = |characters: &mut Peekable<Chars>| match characters.next()? {
        '-' | ']' => None,
        '\\' => characters.next().map(literal),
        plain => Some(literal(plain)),
    };
    let mut source = if characters.next_if_eq(&'^').is_some() { "[^" } else { "[" }.to_owned();
    loop {
        source += &member(characters)?;
        if characters.next_if_eq(&'-').is_some() {
            source += &format!("-{}", member(characters)?);
        }
        if characters.next_if_eq(&']').is_some() {
            return Some(source + "]");
        }
    }
}
