"""Do the theorems bite? Each small change to the kernel should be refuted by a witness that replays."""
