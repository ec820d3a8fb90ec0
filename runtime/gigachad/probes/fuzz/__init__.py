"""Generated answers, and the properties that every route must hold on them."""
