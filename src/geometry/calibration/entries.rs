//! The top-level entries of a YAML, JSON or XML file, each as a flat list of words.

use serde_json::Value;
use yaml_rust2::parser::{Event, Parser};

/// More than any calibration has. It bounds the nesting, on which the XML parser recurses.
const MOST_XML_TAGS: usize = 1000;

/// Names in lower case without separators, each with one word of its value. A matrix gives those of its `data`.
pub(super) struct Entries(Vec<(String, String)>);

impl Entries {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let mut entries = Self(Vec::new());
        if text.trim_start().starts_with('<') {
            entries.add_xml(text.trim_start())?
        } else if let Ok(Value::Object(object)) = serde_json::from_str(text) {
            object.iter().for_each(|(name, value)| entries.add_json(name, value))
        } else {
            // This also takes what is nearly JSON, such as numbers that end in a point.
            entries.add_yaml(text)?
        }
        Ok(entries)
    }

    /// The words of the first of `names` that the file has.
    pub fn words(&self, names: &[&str]) -> Vec<&str> {
        let named = |name: &&str| self.0.iter().filter(|entry| entry.0 == *name).map(|entry| &*entry.1).collect();
        names.iter().map(named).find(|words: &Vec<_>| !words.is_empty()).unwrap_or_default()
    }

    fn add(&mut self, name: &str, word: &str) {
        // A long name is none of ours, and would be copied for each word.
        if name.len() < 100 {
            self.0.push((name.replace(['_', '-', ' '], "").to_lowercase(), word.trim().into()));
        }
    }

    fn add_xml(&mut self, text: &str) -> Result<(), String> {
        if text.matches('<').count() > MOST_XML_TAGS {
            return Err(format!("it has over {MOST_XML_TAGS} XML tags, which is the limit"));
        }
        let document = roxmltree::Document::parse(text).map_err(|error| format!("it is not valid XML: {error}"))?;
        for entry in document.root_element().children().filter(roxmltree::Node::is_element) {
            let value = entry.children().find(|child| child.has_tag_name("data")).unwrap_or(entry);
            for word in value.text().unwrap_or_default().split_whitespace() {
                self.add(entry.tag_name().name(), word.trim_matches('"'));
            }
        }
        Ok(())
    }

    fn add_json(&mut self, name: &str, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add_json(name, item)),
            Value::Object(matrix) => matrix.get("data").into_iter().for_each(|data| self.add_json(name, data)),
            Value::String(word) => self.add(name, word),
            other => self.add(name, &other.to_string()),
        }
    }

    /// Reads events, so that aliases are never expanded.
    fn add_yaml(&mut self, text: &str) -> Result<(), String> {
        // OpenCV's `%YAML:1.0` is not YAML.
        let text = text.replacen("%YAML:", "#YAML:", 1);
        let mut parser = Parser::new_from_str(&text);
        // For each open collection: whether it is a mapping, and if so the key whose value is being read.
        let mut open: Vec<(bool, Option<String>)> = Vec::new();
        loop {
            match parser.next_token().map_err(|error| format!("it is not valid YAML or JSON: {error}"))?.0 {
                Event::MappingStart(..) => open.push((true, None)),
                Event::SequenceStart(..) => open.push((false, None)),
                Event::Scalar(key, ..) if open.last() == Some(&(true, None)) => {
                    open.pop();
                    open.push((true, Some(key)));
                    continue;
                }
                Event::Scalar(word, ..) => {
                    let mut keys = open.iter().filter_map(|(_, key)| key.as_deref());
                    if let Some(name) = keys.next().filter(|_| keys.all(|key| key == "data")) {
                        self.add(name, &word);
                    }
                }
                Event::MappingEnd | Event::SequenceEnd => _ = open.pop(),
                Event::DocumentEnd | Event::StreamEnd => return Ok(()),
                _ => {}
            }
            open.last_mut().into_iter().for_each(|(_, key)| *key = None);
        }
    }
}
