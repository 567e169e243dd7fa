"""What surrounds each screen: navigation, the sidebar, What if and the turn picker."""
