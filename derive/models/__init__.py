"""The families of likelihoods: each is stated, differentiated and given its stable steps here."""
