"""The panes. All draw through the Line API, so no outside text is ever read as markup."""
