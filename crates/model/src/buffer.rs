//! An initialised buffer with a cursor: short writes are fixed-size copies, not `memcpy` calls.

#[derive(Debug, Default)]
pub struct ByteBuffer {
    storage: Vec<u8>,
    len: usize,
}

/// Without the spare room.
impl Clone for ByteBuffer {
    fn clone(&self) -> Self {
        Self {
            storage: self.as_slice().into(),
            len: self.len,
        }
    }
}

impl ByteBuffer {
    /// Readable bytes after the content in [`padded`](Self::padded).
    pub const PADDING: usize = 64;

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub fn as_slice(&self) -> &[u8] {
        &self.storage[..self.len]
    }

    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        &mut self.storage[..self.len]
    }

    /// Makes sure that [`padded`](Self::padded) is as long as it says.
    pub fn pad(&mut self) {
        self.room::<{ Self::PADDING }>();
    }

    /// The content and, after [`pad`](Self::pad), enough beyond it for loads of a fixed width.
    #[inline]
    pub fn padded(&self) -> &[u8] {
        &self.storage
    }

    /// The next `N` bytes, to be written in part or whole and then kept by [`advance`](Self::advance).
    #[inline(always)]
    pub fn room<const N: usize>(&mut self) -> &mut [u8; N] {
        if self.storage[self.len..].len() < N {
            self.grow(N);
        }
        self.storage[self.len..].first_chunk_mut().expect("N bytes")
    }

    #[inline(always)]
    pub fn room_for(&mut self, count: usize) -> &mut [u8] {
        if self.storage[self.len..].len() < count {
            return self.grow(count);
        }
        &mut self.storage[self.len..][..count]
    }

    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.len += count;
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.put_first(&[byte], 1);
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.room_for(bytes.len()).copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends the first `count` of `bytes`.
    #[inline(always)]
    pub fn put_first<const N: usize>(&mut self, bytes: &[u8; N], count: usize) {
        debug_assert!(count <= N);
        self.room::<N>().copy_from_slice(bytes);
        self.len += count;
    }

    /// Appends `bytes[..count]`, and is fastest when `bytes` goes on past that.
    #[inline(always)]
    pub fn put_prefix(&mut self, bytes: &[u8], count: usize) {
        match bytes.first_chunk::<64>() {
            Some(block) if count <= 64 => self.put_first(block, count),
            _ => self.put(&bytes[..count]),
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, count: usize) -> &mut [u8] {
        let size = (self.len + count).max(self.storage.len() + self.storage.len() / 4);
        self.storage.resize(size.max(256), 0);
        &mut self.storage[self.len..][..count]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_only_what_was_asked_for() {
        let mut buffer = ByteBuffer::default();
        buffer.put_first(b"abcdefgh", 3);
        buffer.put_prefix(&[b'x'; 100], 2);
        buffer.put_prefix(b"yz!", 2);
        buffer.put(&[b'.'; 1000]);
        buffer.truncate(8);
        assert_eq!(buffer.as_slice(), b"abcxxyz.");
    }
}
