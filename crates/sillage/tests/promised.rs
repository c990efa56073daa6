//! The crate's public items, against their snapshot.
//!
//! They are read from the source. Since `unreachable_pub` is denied, whatever is `pub` is public.

use std::fs;
use std::marker::PhantomData;
use std::path::Path;

use quote::ToTokens;
use syn::{Attribute, FnArg, ImplItem, Item, ItemImpl, Signature, Type, UseTree, Visibility};

fn text(tokens: &impl ToTokens) -> String {
    let mut text = tokens.to_token_stream().to_string();
    for (spaced, tight) in [
        (" :: ", "::"),
        (" : ", ": "),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        ("& ", "&"),
    ] {
        text = text.replace(spaced, tight);
    }
    text
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn parse(file: &Path) -> Vec<Item> {
    let source = fs::read_to_string(file).unwrap();
    syn::parse_file(&source).unwrap().items
}

/// Each item, with the nearest public module around it.
fn flatten(items: Vec<Item>, folder: &Path, module: &str, all: &mut Vec<(String, Item)>) {
    for item in items {
        if let Item::Mod(inner) = &item {
            let folder = folder.join(inner.ident.to_string());
            let items = match &inner.content {
                Some((_, items)) => items.clone(),
                None if folder.join("mod.rs").exists() => parse(&folder.join("mod.rs")),
                None => parse(&folder.with_extension("rs")),
            };
            let module = match is_public(&inner.vis) {
                true => format!("{module}::{}", inner.ident),
                false => module.to_owned(),
            };
            flatten(items, &folder, &module, all);
        }
        all.push((module.to_owned(), item));
    }
}

/// Without the parameters' names, on which no caller depends.
fn signature(function: &Signature) -> String {
    let inputs = function.inputs.iter().map(|input| match input {
        FnArg::Receiver(it) => format!("self: {}", text(&it.ty)),
        FnArg::Typed(it) => text(&it.ty),
    });
    let (name, generics) = (&function.ident, text(&function.generics));
    let inputs = Vec::from_iter(inputs).join(", ");
    let mut parts = vec![
        text(&function.constness),
        text(&function.asyncness),
        format!("fn {name}{generics}({inputs})"),
        text(&function.output),
        text(&function.generics.where_clause),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

fn exported(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(it) => exported(&it.tree),
        UseTree::Name(it) => vec![it.ident.to_string()],
        UseTree::Rename(it) => vec![it.rename.to_string()],
        UseTree::Group(it) => it.items.iter().flat_map(exported).collect(),
        UseTree::Glob(_) => panic!("name each export, so that none is made by accident"),
    }
}

fn add_attributes(owner: &str, attributes: &[Attribute], lines: &mut Vec<String>) {
    for attribute in attributes {
        if attribute.path().is_ident("non_exhaustive") {
            lines.push(format!("{owner}: non_exhaustive"));
        } else if attribute.path().is_ident("derive") {
            let parsed = attribute.parse_nested_meta(|derived| {
                lines.push(format!("{owner}: impl {}", text(&derived.path)));
                Ok(())
            });
            parsed.unwrap();
        }
    }
}

fn add_impl(owner: &str, block: &ItemImpl, lines: &mut Vec<String>) {
    // By its last name, so that deriving a trait and writing it out give one line.
    let of_trait = (block.trait_.as_ref()).map(|(_, path, _)| text(&path.segments.last()));
    if let Some(name) = &of_trait {
        lines.push(format!("{owner}: impl {name}"));
    }
    for item in &block.items {
        let member = match (item, &of_trait) {
            (ImplItem::Fn(it), None) if is_public(&it.vis) => signature(&it.sig),
            (ImplItem::Const(it), None) if is_public(&it.vis) => {
                format!("const {}: {}", it.ident, text(&it.ty))
            }
            (ImplItem::Type(it), Some(name)) => format!("{name}::{} = {}", it.ident, text(&it.ty)),
            _ => continue,
        };
        lines.push(format!("{owner}: {member}"));
    }
}

fn declared() -> Vec<String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut all, mut lines) = (Vec::new(), Vec::new());
    flatten(parse(&source.join("lib.rs")), &source, "sillage", &mut all);
    let private = Vec::from_iter(all.iter().filter_map(|(module, item)| match item {
        Item::Struct(it) if !is_public(&it.vis) => Some(format!("{module}::{}", it.ident)),
        Item::Enum(it) if !is_public(&it.vis) => Some(format!("{module}::{}", it.ident)),
        _ => None,
    }));
    for (module, item) in &all {
        match item {
            Item::Mod(it) if is_public(&it.vis) => {
                lines.push(format!("{module}: mod {}", it.ident));
            }
            Item::Use(it) if is_public(&it.vis) => {
                for name in exported(&it.tree) {
                    lines.push(format!("{module}: use {name}"));
                }
            }
            Item::Fn(it) if is_public(&it.vis) => {
                lines.push(format!("{module}: {}", signature(&it.sig)));
            }
            Item::Struct(it) if is_public(&it.vis) => {
                let owner = format!("{module}::{}", it.ident);
                lines.push(format!("{owner}: struct{}", text(&it.generics)));
                add_attributes(&owner, &it.attrs, &mut lines);
                let is_opaque = it.fields.iter().all(|field| !is_public(&field.vis));
                assert!(is_opaque, "{owner} has a public field");
            }
            Item::Enum(it) if is_public(&it.vis) => {
                let owner = format!("{module}::{}", it.ident);
                lines.push(format!("{owner}: enum{}", text(&it.generics)));
                add_attributes(&owner, &it.attrs, &mut lines);
                for variant in &it.variants {
                    let (name, fields) = (&variant.ident, text(&variant.fields));
                    lines.push(format!("{owner}: variant {name}{fields}"));
                }
            }
            Item::Impl(it) => {
                let name = match &*it.self_ty {
                    Type::Path(ty) => ty.path.segments.last().unwrap().ident.to_string(),
                    other => text(other),
                };
                let owner = format!("{module}::{name}");
                if !private.contains(&owner) {
                    add_impl(&owner, it, &mut lines);
                }
            }
            Item::Const(syn::ItemConst { vis, ident, .. })
            | Item::Static(syn::ItemStatic { vis, ident, .. })
            | Item::Trait(syn::ItemTrait { vis, ident, .. })
            | Item::Type(syn::ItemType { vis, ident, .. }) => {
                assert!(!is_public(vis), "this test cannot yet list {ident}");
            }
            _ => {}
        }
    }
    lines
}

/// Its own constants apply where their bounds hold, and those of [`Otherwise`] elsewhere.
#[allow(dead_code)]
struct Probe<T>(PhantomData<T>);

#[allow(dead_code)]
trait Otherwise {
    const IS_SEND: bool = false;
    const IS_SYNC: bool = false;
}

impl<T> Otherwise for Probe<T> {}

impl<T: Send> Probe<T> {
    const IS_SEND: bool = true;
}

impl<T: Sync> Probe<T> {
    const IS_SYNC: bool = true;
}

/// A private field can take `Send` or `Sync` away, which no signature shows.
fn inferred() -> Vec<String> {
    macro_rules! probe {
        ($($ty:ty),*) => {
            [$(
                (stringify!($ty), "Send", Probe::<$ty>::IS_SEND),
                (stringify!($ty), "Sync", Probe::<$ty>::IS_SYNC),
            )*]
        };
    }
    let all = probe![
        sillage::Cursor,
        sillage::Error,
        sillage::Event,
        sillage::Field,
        sillage::Fields,
        sillage::Filter,
        sillage::Gap,
        sillage::Trace,
        sillage::Value,
        sillage::flow::Cursor,
        sillage::flow::Flow,
        sillage::flow::IntelPt,
        sillage::flow::Options,
        sillage::flow::Step
    ];
    let held = all.into_iter().filter(|it| it.2);
    Vec::from_iter(held.map(|(owner, name, _)| format!("{owner}: impl {name}")))
}

#[test]
fn the_public_items_are_as_promised() {
    sillage_promised::check("rust", [declared(), inferred()].concat());
}
