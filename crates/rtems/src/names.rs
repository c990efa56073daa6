//! The name that a thread's id had at each time. An id is given out again after a deletion.

use foldhash::HashMap;

use crate::events::Kind;
use crate::limits;

/// An index in the names. The first is the empty one, which stands for unknown.
type Name = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Listed,
    Created,
    Deleted,
}

impl Occasion {
    pub fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Listed => Some(Self::Listed),
            Kind::Create => Some(Self::Created),
            Kind::Delete => Some(Self::Deleted),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Naming {
    id: u32,
    name: Name,
    time: i64,
    occasion: Occasion,
    /// It was in the rings when the threads were listed, or soon after.
    is_early: bool,
}

/// What the CPUs tell of names, in any order.
#[derive(Clone, Default)]
pub struct Namings {
    namings: Vec<Naming>,
    names: HashMap<Vec<u8>, Name>,
    /// The earliest time of a naming that the limit left out.
    pub cut_off: Option<i64>,
}

impl Namings {
    pub fn add(&mut self, id: u64, name: &[u8], time: i64, occasion: Occasion, is_early: bool) {
        if self.namings.len() == limits::NAMINGS {
            self.cut_off = Some(self.cut_off.map_or(time, |earlier| earlier.min(time)));
            return;
        }
        let next = self.names.len() as Name + 1;
        let name = match self.names.get(name) {
            _ if name.is_empty() => 0,
            Some(&known) => known,
            None => *self.names.entry(name.to_vec()).or_insert(next),
        };
        self.namings.push(Naming {
            id: id as u32,
            name,
            time,
            occasion,
            is_early,
        });
    }

    /// Forgets the threads whose ids had been given to others by then.
    pub fn forget_before(&mut self, time: i64) {
        let mut latest = HashMap::default();
        for naming in self
            .namings
            .iter()
            .filter(|it| it.occasion == Occasion::Created && it.time < time)
        {
            let known = latest.entry(naming.id).or_insert(naming.time);
            *known = naming.time.max(*known);
        }
        self.namings
            .retain(|it| it.occasion == Occasion::Listed || latest.get(&it.id) <= Some(&it.time));
    }

    /// `has_rounds` says that `is_early` could be told.
    pub fn settle(mut self, has_rounds: bool) -> Names {
        let mut texts = vec![Vec::new(); self.names.len() + 1];
        self.names
            .into_iter()
            .for_each(|(text, name)| texts[name as usize] = text);
        self.namings.sort_by_key(|naming| {
            (
                naming.id,
                naming.time,
                naming.occasion == Occasion::Created,
                naming.name,
            )
        });
        let lives = self.namings.chunk_by(|a, b| a.id == b.id);
        let ids = lives
            .map(|namings| (namings[0].id, lives_of(namings, has_rounds)))
            .collect();
        Names {
            ids,
            texts,
            cut_off: self.cut_off.unwrap_or(i64::MAX),
        }
    }
}

/// The list of living threads has no time. It is of the moment when the rings were first read, so
/// it says nothing of a thread that had the same id before that.
fn lives_of(namings: &[Naming], has_rounds: bool) -> Vec<(i64, Name)> {
    let listed = namings
        .iter()
        .find(|naming| naming.occasion == Occasion::Listed);
    let listed = listed.map_or(0, |naming| naming.name);
    let changes = || {
        namings
            .iter()
            .filter(|naming| naming.occasion != Occasion::Listed)
    };
    let mut lives = vec![(i64::MIN, 0)];
    // A deletion's own record still has the name.
    lives.extend(changes().map(|naming| {
        (
            naming.time + i64::from(naming.occasion == Occasion::Deleted),
            naming.name,
        )
    }));
    let early = changes().take_while(|naming| naming.is_early);
    let life = if has_rounds {
        Some(early.count())
    } else {
        early
            .into_iter()
            .all(|naming| naming.name != listed)
            .then_some(0)
    };
    if let Some((_, name @ 0)) = life.map(|life| &mut lives[life]) {
        *name = listed;
    }
    lives.dedup_by_key(|&mut (_, name)| name);
    lives
}

#[derive(Default)]
pub struct Names {
    /// By id: from when it had which name.
    ids: HashMap<u32, Vec<(i64, Name)>>,
    texts: Vec<Vec<u8>>,
    cut_off: i64,
}

impl Names {
    #[inline]
    pub fn of(&self, id: u64, time: i64) -> &[u8] {
        let found = u32::try_from(id).ok().and_then(|id| self.ids.get(&id));
        let Some(lives) = found.filter(|_| time < self.cut_off) else {
            return &[];
        };
        let life = lives.partition_point(|&(from, _)| from <= time);
        &self.texts[lives[life.saturating_sub(1)].1 as usize]
    }
}
