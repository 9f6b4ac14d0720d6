"""What is kept between runs: where it lies, its entries, and its size limit."""
