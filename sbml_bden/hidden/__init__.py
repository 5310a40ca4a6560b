"""BDEN: hidden inputs on every state, which hold a course near the data, locate the error and give its bands."""
