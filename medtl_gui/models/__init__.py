"""The saved model: predict, explain, recognise the unfamiliar."""
