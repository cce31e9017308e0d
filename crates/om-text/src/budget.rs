use om_tokens::Tokens;

/// Each try aims this far under the budget, so that the second nearly always fits.
const AIM: f64 = 0.96;

/// The first rendering that costs at most `budget`. `render` is given a size, in bytes or any
/// other unit, and returns a rendering and its cost. The size starts at `size` and shrinks in
/// proportion to the excess. The rendering of size 0 is returned whatever it costs.
pub fn shrink_until_fits<T>(
    budget: Tokens,
    mut size: usize,
    mut render: impl FnMut(usize) -> (T, Tokens),
) -> T {
    loop {
        let (rendering, cost) = render(size);
        if cost <= budget || size == 0 {
            return rendering;
        }
        size = (size as f64 * AIM * budget.as_f64() / cost.as_f64()) as usize;
    }
}
