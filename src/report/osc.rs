//! Bundles of Open Sound Control 1.0.

/// A bundle that is to take effect at once.
pub struct OscBundle(pub Vec<u8>);

impl OscBundle {
    pub fn new() -> Self {
        Self([padded("#bundle"), 1_u64.to_be_bytes().into()].concat())
    }

    /// Adds a message whose arguments are the name, if any, then the integers, then the floats.
    pub fn add(&mut self, address: &str, name: Option<&str>, integers: &[i32], floats: &[f32]) {
        let tags = [",", name.map_or("", |_| "s"), &"i".repeat(integers.len()), &"f".repeat(floats.len())].concat();
        let mut message: Vec<_> = [address, &tags].into_iter().chain(name).flat_map(padded).collect();
        message.extend(integers.iter().flat_map(|integer| integer.to_be_bytes()));
        message.extend(floats.iter().flat_map(|float| float.to_be_bytes()));
        self.0.extend((message.len() as u32).to_be_bytes().into_iter().chain(message));
    }
}

/// A string ends with one to four zeros, at a multiple of four bytes.
fn padded(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0; 4][text.len() % 4..]].concat()
}
