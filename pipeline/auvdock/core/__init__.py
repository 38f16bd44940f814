"""The few types that everything else speaks in. They import nothing above them."""
