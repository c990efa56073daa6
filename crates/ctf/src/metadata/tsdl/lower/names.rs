//! The names of types, in their lexical scopes.

use std::collections::{HashMap, HashSet};

use super::super::ast::{Document, Name, Span};
use super::super::lexer::{Kind, Lexer, is_c_type_word};
use super::super::report::Quoted;
use super::Lowering;
use super::types::{Fields, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    Alias,
    Struct,
    Variant,
    Enum,
}

impl Namespace {
    fn noun(self) -> &'static str {
        match self {
            Self::Alias => "type",
            Self::Struct => "structure",
            Self::Variant => "variant",
            Self::Enum => "enumeration",
        }
    }
}

/// The top level, or what is between one pair of braces.
#[derive(Default)]
pub(super) struct Scope<'a> {
    /// By [`Namespace`]. `None` is a type with an error: its uses fail in silence.
    types: [HashMap<&'a str, Option<Type<'a>>>; 4],
    /// The fields declared so far.
    pub fields: Fields<'a>,
    pub is_structure: bool,
}

impl<'a> Scope<'a> {
    pub fn with_fields(fields: Fields<'a>, is_structure: bool) -> Self {
        Self {
            types: Default::default(),
            fields,
            is_structure,
        }
    }
}

/// The names that statements with syntax errors may have meant to declare.
pub(super) fn doubtful_names<'a>(text: &'a str, document: &Document<'_>) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for span in &document.damaged {
        let source = &text[span.range()];
        let mut lexer = Lexer::new(source);
        let mut word = None;
        let mut after_define = false;
        loop {
            let token = lexer.token();
            // A word before another is a type in use, not one being declared.
            if token.kind != Kind::Word || after_define {
                names.extend(word);
            }
            word = (token.kind == Kind::Word).then(|| &source[token.span.range()]);
            match token.kind {
                Kind::End => break,
                Kind::Define => after_define = true,
                Kind::Word => {}
                _ => after_define = false,
            }
        }
    }
    names
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn define(
        &mut self,
        namespace: Namespace,
        name: &'a Name<'a>,
        ty: Option<Type<'a>>,
    ) {
        let Some(scope) = self.scopes.last_mut() else {
            return;
        };
        let types = &mut scope.types[namespace as usize];
        if types.contains_key(&*name.text) {
            let message = format!(
                "the {} {} is already declared",
                namespace.noun(),
                Quoted(&name.text)
            );
            let help = "remove or rename one; the first is the one that is used";
            self.report
                .error("duplicate-type", name.span, message)
                .help(help);
        } else {
            types.insert(&name.text, ty);
        }
    }

    fn find_type(&self, namespace: Namespace, name: &str) -> Option<&Option<Type<'a>>> {
        self.scopes
            .iter()
            .rev()
            .find_map(|scope| scope.types[namespace as usize].get(name))
    }

    pub(super) fn is_defined(&self, namespace: Namespace, name: &str) -> bool {
        self.find_type(namespace, name).is_some() || self.doubtful.contains(name)
    }

    pub(super) fn named(
        &mut self,
        namespace: Namespace,
        name: &str,
        span: Span,
    ) -> Option<Type<'a>> {
        if let Some(found) = self.find_type(namespace, name) {
            return found.clone();
        }
        let words: Vec<_> = name.split(' ').filter(|&word| word != "const").collect();
        let plain = words.join(" ");
        // `const` changes no layout, and an alias may be named `struct page`.
        let as_alias = match namespace {
            Namespace::Alias => plain.clone(),
            Namespace::Struct => format!("struct {plain}"),
            Namespace::Variant => format!("variant {plain}"),
            Namespace::Enum => format!("enum {plain}"),
        };
        if let Some(found) = self.find_type(Namespace::Alias, &as_alias) {
            return found.clone();
        }
        if words.iter().any(|word| self.doubtful.contains(word)) {
            return None;
        }
        // One declaration mends every use, so the first speaks for all.
        if !self.undeclared.insert(as_alias) {
            return None;
        }

        let message = format!("the {} {} is not declared", namespace.noun(), Quoted(name));
        let help = if namespace != Namespace::Alias {
            "declare it before it is used; a type cannot contain itself".to_owned()
        } else if self.find_type(Namespace::Struct, name).is_some() {
            format!("write {}", Quoted(&format!("struct {name}")))
        } else if self.find_type(Namespace::Enum, name).is_some() {
            format!("write {}", Quoted(&format!("enum {name}")))
        } else if words.iter().all(|word| is_c_type_word(word)) || name.ends_with("_t") {
            "TSDL has no built-in C types: declare it with `typealias` before it is used".to_owned()
        } else {
            "declare it with `typealias` before it is used".to_owned()
        };
        self.report.error("unknown-type", span, message).help(help);
        None
    }
}
