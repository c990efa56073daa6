//! Which causes of a tree are told, and in what order.

use std::cmp::Reverse;

use sillage_model::words::{count, duration};

use super::Claim;
use super::cause::Cause;
use super::findings::Trouble;
use super::phrases::Teller;
use super::sum::length;
use super::tree::{Holder, Key, Node, Tree};
use super::walk::{Cut, MOST_HOPS};

const MOST_PARAGRAPHS: usize = 10;
/// A cause has a paragraph if it is this part of the time.
const SHARE_OF_ALL: u64 = 50;
/// A branch is told if it is this part of its paragraph, and among the largest of its wait.
const SHARE_OF_PARAGRAPH: u64 = 20;
const MOST_BRANCHES: usize = 3;
/// Of a longer chain, only the first threads and the last are told.
const HOPS_TOLD: usize = 6;
const KINDS_IN_REST: usize = 4;

impl Teller<'_> {
    /// The paragraphs, and a sentence on the causes that have none.
    pub fn paragraphs(
        &self,
        tree: &Tree,
        times: &std::ops::Range<i64>,
    ) -> (Vec<Vec<Claim>>, Option<String>) {
        let (total, whole) = (|top: usize| tree.nodes[top].sum.total, length(times));
        // However long a thread sleeps, that must not crowd out what held it up when it had work.
        let least_trouble = ((whole - tree.states[2]) / SHARE_OF_PARAGRAPH).max(1_000_000);
        let is_trouble = |top: usize| {
            total(top) >= least_trouble
                && Trouble::ALL
                    .iter()
                    .any(|it| it.explains(tree.nodes[top].key(), self.0))
        };
        let tops = &tree.nodes[0].children;
        let mut told = Vec::from_iter(tops.iter().copied().filter(|&top| {
            top == tops[0] || total(top) >= whole / SHARE_OF_ALL || is_trouble(top)
        }));
        told.sort_by_key(|&top| top != tops[0] && !is_trouble(top));
        told.truncate(MOST_PARAGRAPHS);
        told.sort_by_key(|&top| Reverse(total(top)));
        let least = |top| (whole / SHARE_OF_ALL / 2).min(total(top) / 4);
        let rest = tops
            .iter()
            .filter(|top| !told.contains(top))
            .map(|&top| &tree.nodes[top]);
        (
            told.iter()
                .map(|&top| self.paragraph(tree, top, least(top)))
                .collect(),
            rest_text(rest),
        )
    }

    /// That of one of the root's children. What lasts less than `least` is left out.
    pub fn paragraph(&self, tree: &Tree, top: usize, least: u64) -> Vec<Claim> {
        let (nodes, mut claims) = (&tree.nodes, Vec::new());
        let Key::Cause { cause, call, state } = nodes[top].key() else {
            return claims;
        };
        let least = least.max(nodes[top].sum.total / SHARE_OF_PARAGRAPH);
        let branches = |node: usize| {
            let mut children = nodes[node].children.clone();
            children.sort_by_key(|&child| Reverse(nodes[child].sum.total));
            let large = children.partition_point(|&child| nodes[child].sum.total >= least);
            // However many had the CPU, the first is named.
            children.truncate(
                large
                    .max(usize::from(node == top && cause == Cause::Runnable))
                    .min(MOST_BRANCHES),
            );
            // A call that only ran needs no line to say so.
            let is_running = |&child: &usize| nodes[child].cause() == Some(Cause::Running);
            if matches!(nodes[node].key(), Key::Call(_)) && children.iter().all(is_running) {
                children.clear();
            }
            children
        };
        let mut stack = vec![(top, 0, 0, self.opening(&nodes[top], cause, call, state))];
        while let Some((mut node, mut depth, hops, text)) = stack.pop() {
            claims.push(self.claim(&nodes[node], depth, text));
            let hops = hops + usize::from(nodes[node].is_hop());
            if hops == HOPS_TOLD && nodes[node].is_hop() {
                let chain =
                    std::iter::successors(Some(node), |&node| branches(node).first().copied());
                if let [_, ref skipped @ .., last] =
                    Vec::from_iter(chain.filter(|&node| nodes[node].is_hop()))[..]
                    && let Some(cause) = nodes[last].cause().filter(|_| !skipped.is_empty())
                {
                    let (others, doing) = (
                        count(skipped.len() as u64, "more thread"),
                        self.doing(cause, None),
                    );
                    (node, depth) = (last, depth + 1);
                    claims.push(self.claim(
                        &nodes[node],
                        depth,
                        format!("and so on through {others}, the last of them {doing}"),
                    ));
                }
            }
            if let Some((cut, claim)) = nodes[node].cut.zip(claims.last_mut()) {
                claim.text += &match cut {
                    Cut::Circle => ", where the chain comes full circle".into(),
                    Cut::Limit => {
                        format!(", where the chain passes the limit of {MOST_HOPS} threads")
                    }
                };
            }
            let told = branches(node);
            let mut others = other_holders(tree, node, &told);
            for (place, &child) in told.iter().enumerate().rev() {
                let text = self.line(&nodes[child], &nodes[node], place == 0)
                    + &others.take().unwrap_or_default();
                stack.push((child, depth + 1, hops, text));
            }
        }
        claims
            .iter_mut()
            .rev()
            .skip(1)
            .for_each(|claim| claim.text.push(','));
        claims
    }
}

/// For the last line on who had a CPU, if those that are not told had it for long.
fn other_holders(tree: &Tree, wait: usize, told: &[usize]) -> Option<String> {
    let others = tree.nodes[wait]
        .children
        .iter()
        .filter(|child| !told.contains(child));
    let others = others
        .map(|&child| &tree.nodes[child])
        .filter(|it| matches!(it.key(), Key::Holder(Holder::Thread(_))));
    let (threads, total) = others.fold((0, 0), |sums, it| {
        (sums.0 + it.parties.len() as u64, sums.1 + it.sum.total)
    });
    (total > tree.nodes[wait].sum.total / 4).then(|| {
        format!(
            ", and {} had it for {}",
            count(threads, "other thread"),
            duration(total)
        )
    })
}

fn rest_text<'a>(rest: impl Iterator<Item = &'a Node>) -> Option<String> {
    let mut kinds = Vec::<(&str, u64)>::new();
    for node in rest {
        let kind = node.cause()?.words().1;
        match kinds.iter_mut().find(|known| known.0 == kind) {
            Some(known) => known.1 += node.sum.total,
            None => kinds.push((kind, node.sum.total)),
        }
    }
    kinds.sort_by_key(|kind| Reverse(kind.1));
    let largest = kinds
        .iter()
        .take(KINDS_IN_REST)
        .map(|&(kind, total)| format!("{} {kind}", duration(total)));
    let (largest, more) = (
        Vec::from_iter(largest).join(", "),
        if kinds.len() > KINDS_IN_REST {
            ", and more"
        } else {
            ""
        },
    );
    (!kinds.is_empty()).then(|| format!("Besides: {largest}{more}."))
}
