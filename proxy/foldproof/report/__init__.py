"""What people are shown of their conversations: lists, exports and the dashboard."""
