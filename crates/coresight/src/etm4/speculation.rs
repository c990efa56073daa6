//! Elements that wait until the core has committed or cancelled what they tell.
//!
//! Commits and cancels count only some elements, which the specification calls P0.

use std::collections::VecDeque;

use crate::element::{Atoms, Element};
use crate::unit::Unit;

/// Of all kinds, behind one that is not committed.
const MOST_WAITING: usize = 1 << 16;

pub type Outcome = Result<(), &'static str>;

#[derive(Debug, Default)]
pub struct Speculation {
    /// Each with how many it counts for.
    waiting: VecDeque<(Element, u32)>,
    depth: u32,
}

fn weight(element: &Element, unit: &Unit) -> u32 {
    match *element {
        Element::Atoms(atoms) => atoms.count,
        Element::Opaque(count) => count,
        Element::Exception(_) | Element::Source(_) | Element::Counted(..) => 1,
        Element::ExceptionReturn => unit.is_m_profile.into(),
        Element::TransactionStart => unit.commits_transaction_starts.into(),
        _ => 0,
    }
}

/// Whether it stays true, whatever becomes of the instructions around it.
fn outlasts_cancel(element: &Element) -> bool {
    matches!(
        element,
        Element::Sync { .. } | Element::Timestamp(_) | Element::Cycles(_) | Element::Note(_)
    )
}

impl Speculation {
    pub fn add(&mut self, element: Element, unit: &Unit) {
        let weight = weight(&element, unit);
        self.depth += weight;
        self.waiting.push_back((element, weight));
    }

    /// Gives `each` the next `count`, those that the unit has no room to keep in doubt, and all
    /// that then depend on nothing.
    pub fn commit(&mut self, count: u32, unit: &Unit, mut each: impl FnMut(Element)) -> Outcome {
        if count > self.depth {
            return Err("more is committed than was traced");
        }
        let mut left = count.max(self.depth.saturating_sub(unit.most_speculation));
        self.depth -= left;
        while let Some((mut element, weight)) = self.waiting.pop_front() {
            if weight > left {
                if let Element::Atoms(atoms) = &mut element
                    && left > 0
                {
                    each(Element::Atoms(atoms.take(left)));
                }
                self.waiting.push_front((element, weight - left));
                break;
            }
            left -= weight;
            each(element);
        }
        match self.waiting.len() > MOST_WAITING {
            true => Err("more than 65,536 elements wait for a commit"),
            false => Ok(()),
        }
    }

    pub fn cancel(&mut self, mut count: u32) -> Outcome {
        self.depth = (self.depth.checked_sub(count)).ok_or("more is cancelled than was traced")?;
        let mut kept = Vec::new();
        while count > 0
            && let Some((mut element, weight)) = self.waiting.pop_back()
        {
            let left = weight.saturating_sub(count);
            count -= weight - left;
            if let Element::Atoms(atoms) = &mut element {
                *atoms = atoms.take(left);
            }
            if left > 0 || outlasts_cancel(&element) {
                kept.push((element, left));
            }
        }
        self.waiting.extend(kept.into_iter().rev());
        Ok(())
    }

    /// The last atom was wrong, and so is any address after it.
    pub fn mispredict(&mut self) -> Outcome {
        for index in (0..self.waiting.len()).rev() {
            match &mut self.waiting[index].0 {
                Element::Atoms(Atoms { bits, count }) => *bits ^= 1 << (*count - 1),
                Element::Opaque(_) => {}
                Element::Address(_) => {
                    self.waiting.remove(index);
                    continue;
                }
                _ => continue,
            }
            return Ok(());
        }
        Err("an atom is corrected that was not traced")
    }

    /// Drops all that is in doubt, and gives `each` the rest.
    pub fn discard(&mut self, each: impl FnMut(Element)) {
        self.depth = 0;
        let elements = self.waiting.drain(..).map(|(element, _)| element);
        elements.filter(outlasts_cancel).for_each(each);
    }
}
