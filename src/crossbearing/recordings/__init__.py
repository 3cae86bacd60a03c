"""Files and streams as blocks of samples. One reader a format; `opening` chooses among them."""
