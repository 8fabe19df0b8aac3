"""Newton's method: where it starts, which Hessian it uses, its steps and when it stops."""
