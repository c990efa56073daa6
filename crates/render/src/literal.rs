//! Text that is known before the event is, kept so that writing it is one short copy.

use sillage_model::ByteBuffer;

const HEAD: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Literal {
    head: [u8; HEAD],
    head_len: u32,
    tail_len: u32,
    /// What does not fit in `head`, padded for a copy of fixed size.
    tail: Box<[u8]>,
}

impl Literal {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let text = text.as_ref();
        let (start, rest) = text.split_at(text.len().min(HEAD));
        let (mut head, mut tail) = ([0; HEAD], rest.to_vec());
        head[..start.len()].copy_from_slice(start);
        if !tail.is_empty() {
            tail.resize(tail.len().max(ByteBuffer::PADDING), 0);
        }
        Self {
            head,
            head_len: start.len() as u32,
            tail_len: rest.len() as u32,
            tail: tail.into(),
        }
    }

    /// What `write` puts in `spare`.
    pub fn written(spare: &mut ByteBuffer, write: impl FnOnce(&mut ByteBuffer)) -> Self {
        spare.clear();
        write(spare);
        Self::new(spare.as_slice())
    }

    #[inline(always)]
    pub fn put(&self, out: &mut ByteBuffer) {
        out.put_first(&self.head, self.head_len as usize);
        if self.tail_len > 0 {
            out.put_prefix(&self.tail, self.tail_len as usize);
        }
    }
}
